"""The Compose file's own commands and health checks, outside containers but under the workers' confinement."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml

from tests.support import confined
from tests.support.cluster import Cluster
from tests.support.code import NOISE
from tests.support.services import wait_for

pytestmark = pytest.mark.slow

DOCKER = Path(__file__).parents[2] / "docker"
SERVICES = yaml.safe_load((DOCKER / "compose.yaml").read_text())["services"]
OWN = {name: service for name, service in SERVICES.items() if "build" in service}


def test_no_service_has_a_default_secret_or_more_rights_than_it_needs():
    for service in OWN.values():
        assert (service["cap_drop"], "no-new-privileges:true" in service["security_opt"]) == (["ALL"], True)
        assert not {"privileged", "cap_add", "user"} & set(service)
        assert all(":?" in value for value in service["environment"].values())
        assert all(volume.startswith(("files:", "models:")) for volume in service["volumes"])
        assert f"AS {service['build']['target']}\n" in (DOCKER / "Dockerfile").read_text()
    assert OWN["gpu-worker"]["command"][-2:] == ["--gpu", "first"]  # so that a copy for another card needs no number
    assert [name for name, service in SERVICES.items() if "healthcheck" not in service] == ["setup"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, sandbox):
    environment = {"DETECTBOARD_URL": "https://board.example.org", "DETECTBOARD_METRICS_TOKEN": "watcher"}
    environment |= {"DETECTBOARD_SUBMISSIONS_PER_DAY": "4", "DETECTBOARD_SHARD_TEXTS": "100"}
    with Cluster(tmp_path_factory.mktemp("cluster"), **environment) as made:
        made.run(*OWN["setup"]["command"])
        made.add_user()
        made.start("web", *(word.replace("0.0.0.0:8000", made.address) for word in OWN["web"]["command"]))
        made.start("scheduler", *OWN["scheduler"]["command"])
        container = [sys.executable, confined.__file__, DOCKER / "seccomp.json"]
        for name in ("worker", "worker-2", "trials"):
            made.start(name, *OWN[name.partition("-")[0]]["command"], under=container)
        made.wait_until_ready(3)
        yield made


def test_every_health_check_passes(cluster):
    for name in ("web", "scheduler", "worker", "trials"):
        check = [
            w.replace("$$", "$").replace("127.0.0.1:8000", cluster.address)
            for w in OWN[name]["healthcheck"]["test"][1:]
        ]
        check[0] = sys.executable if check[0] == "python" else check[0]
        wait_for(lambda check=check, name=name: subprocess.run(check, **cluster.place(name)).returncode == 0, 10)
    assert subprocess.run(check, **cluster.place("never-started"), capture_output=True).returncode == 1
    with patch.dict(cluster.environment, DETECTBOARD_MAIL_URL="smtp://127.0.0.1:25"):  # nothing is sent
        assert "no issues (0 silenced)" in cluster.run("manage", "check", "--deploy", "--fail-level", "WARNING")


def test_workers_with_separate_homes_share_a_run_and_a_quota_holds_under_simultaneous_requests(cluster):
    assert cluster.database.query("SELECT DISTINCT sandbox_problem FROM jobs_worker") == [("",)]
    slow = f"import time, sklearn\ndef score(texts): return time.sleep(0.3) or {NOISE}"
    with ThreadPoolExecutor(12) as pool:
        same = list(pool.map(lambda _: cluster.submit(slow).status_code, range(4)))
        many = list(
            pool.map(lambda n: cluster.submit(f"def score(texts): return {NOISE} # {n}").status_code, range(12))
        )
    assert (sorted(same), sorted(many)) == ([200] * 3 + [201], [201] * 3 + [429] * 9)
    wait_for(lambda: cluster.database.query("SELECT count(*) FROM submissions_run WHERE state = 'ranked'") == [(4,)])
    ((first,),) = cluster.database.query("SELECT min(id) FROM submissions_run")
    for name in ("worker", "worker-2"):
        assert any(
            r.get("work", "").startswith("shard") and r["work"].endswith(f"run {first}") for r in cluster.records(name)
        )
    assert not list(cluster.folder.glob("*/files/*"))
    cluster.headers["Authorization"] = "Bearer watcher"
    assert 'detectboard_runs{state="ranked"} 4.0' in cluster.ask("/metrics").text


def test_the_doctor_names_what_is_missing(cluster):
    doctor = subprocess.run(
        [sys.executable, "-m", "detectboard", "doctor", "--json"], **cluster.place("setup"), capture_output=True
    )
    errors = {each["check"]: each["message"] for each in json.loads(doctor.stdout) if each["level"] == "error"}
    assert (doctor.returncode, list(errors)) == (1, ["Mail"])
    assert "DETECTBOARD_MAIL_URL" in errors["Mail"]
