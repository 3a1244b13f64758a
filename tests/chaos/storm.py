import random
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime

import httpx2
import psutil

from tests.chaos.faults import WORKERS, Faults
from tests.support.cluster import Cluster
from tests.support.hub import Hub
from tests.support.services import wait_for

VARIANTS = 4
HONEST = """
import time, zlib
def score(texts):
    time.sleep({pause})
    return [zlib.crc32(f"{variant}{{text}}".encode()) / 2**32 for text in texts]
# {serial}
"""
HOSTILE = {
    "TIMEOUT": "import time\ndef score(texts): time.sleep(9999)",
    "OUT_OF_MEMORY": "import time\ndef score(texts): held = b'x' * 600_000_000; time.sleep(9999)",
    "TOO_MANY_PROCESSES": "import os, time\ndef score(texts):\n    while True: time.sleep(0.002 if os.fork() else 999)",
    "TOO_MUCH_OUTPUT": "def score(texts):\n    while True: print('x' * 9999)",
    "OUT_OF_SCRATCH": "def score(texts):\n    while True: open('/tmp/big', 'ab').write(bytes(2**24))",
}
RUNS = "SELECT s.name, r.state, r.reason FROM submissions_run r JOIN submissions_submission s ON s.id = r.submission_id"
FIGURES = """
SELECT s.name, md5(string_agg(concat(x.slice, x.metrics, x.details, x.curves, md5(x.replicates)), '' ORDER BY x.slice))
FROM results_result x JOIN submissions_run r ON r.id = x.run_id JOIN submissions_submission s ON s.id = r.submission_id
GROUP BY s.id
"""


def storm(folder, submissions, seed, lease=30, pause=0.1):
    """Returns what was measured, having checked all that must hold."""
    hub, chance = Hub(), random.Random(seed)
    environment = {"HF_ENDPOINT": hub.url, "DETECTBOARD_LEASE_SECONDS": str(lease), "DETECTBOARD_SHARD_TEXTS": "300"}
    environment |= {"DETECTBOARD_SUBMISSIONS_PER_DAY": str(10 * submissions), "DETECTBOARD_LEAST_FREE_MB": "5"}
    environment |= {"DETECTBOARD_CALL_SECONDS": "8", "DETECTBOARD_MEMORY_GB": "0.4", "OMP_NUM_THREADS": "1"}
    with Cluster(folder, **environment) as cluster:
        _open(cluster)
        for variant in range(VARIANTS):
            _submit(cluster, hub, f"calm-{variant}", HONEST.format(pause=0, variant=variant, serial="calm"))
        wait_for(lambda: _unfinished(cluster) == 0)

        sources = {f"storm-{n}": HONEST.format(pause=pause, variant=n % VARIANTS, serial=n) for n in range(submissions)}
        queue = [*sources.items(), *HOSTILE.items()]
        chance.shuffle(queue)
        sender = threading.Thread(target=lambda: [_submit(cluster, hub, *each) for each in queue], daemon=True)
        sender.start()
        wait_for(lambda: _unfinished(cluster) >= min(submissions, 10))
        faults = Faults(cluster, hub, chance, lease, has_work=lambda: _unfinished(cluster) > 0)
        struck, cut_short, started = [], 0, time.time()
        # Every fault at least once, and then more for as long as there is work to disturb.
        while not struck or _unfinished(cluster) > submissions / 3:
            for fault in chance.sample(faults.all(), len(faults.all())):
                began = time.time()
                cut_short += fault()
                struck.append((fault.__name__, began, time.time()))
                time.sleep(chance.uniform(0.5, 2))
        sender.join()
        wait_for(lambda: _unfinished(cluster) == 0, 60 + 5 * submissions)
        return _judge(cluster, sources, struck, cut_short) | {"seconds": round(time.time() - started)}


def _open(cluster):
    cluster.run("setup")
    cluster.add_user()
    cluster.start("web", "web", "--bind", cluster.address, "--processes", "1")
    cluster.start("scheduler", "reconciler")
    for name in WORKERS:  # each with a small disk of its own to work on
        (work := cluster.folder / name / "work").mkdir(parents=True)
        disk = ["bwrap", "--dev-bind", "/", "/", "--size", str(2**25), "--tmpfs", str(work)]
        cluster.start(name, "worker", under=disk)
    cluster.wait_until_ready(len(WORKERS))


def _submit(cluster, hub, name, source):
    """A third come from the Hub. A request that fails is sent again, as a client would."""
    fields = {"name": name}
    if name[-1] in "258":
        hub.push(repository := f"lab/{name}", {"detector.py": source})
        fields, source = fields | {"repository": repository}, None

    def accepted():
        with suppress(httpx2.TransportError):
            return cluster.submit(source, **fields).is_success or time.sleep(1)

    wait_for(accepted, 300)


def _unfinished(cluster):
    return sum(state not in ("ranked", "failed") for _, state, _ in cluster.database.query(RUNS))


def _judge(cluster, sources, struck, cut_short):
    expected = [(name, "ranked", "") for name in (*sources, *(f"calm-{n}" for n in range(VARIANTS)))]
    assert sorted(cluster.database.query(RUNS)) == sorted(expected + [(name, "failed", name) for name in HOSTILE])
    figures = dict(cluster.database.query(FIGURES))
    assert len({figures[f"calm-{n}"] for n in range(VARIANTS)}) == VARIANTS
    assert [name for n, name in enumerate(sources) if figures[name] != figures[f"calm-{n % VARIANTS}"]] == []

    taken = sorted(
        (datetime.fromisoformat(record["timestamp"]).timestamp(), record["work"])
        for name in WORKERS
        for record in cluster.records(name)
        if "work" in record
    )
    attempts = Counter(work for _, work in taken)
    # An attempt that found the Hub away had scored nothing.
    ((outages,),) = cluster.database.query("SELECT sum(outages) FROM jobs_job WHERE stage = 'shard'")
    redone = sum(count - 1 for work, count in attempts.items() if work.startswith("shard")) - outages
    assert redone <= cut_short
    waits = [next((at - ended for at, _ in taken if at > ended), 0) for _, _, ended in struck]
    assert max(waits) < 60
    wait_for(lambda: not [p for p in psutil.process_iter(["cmdline"]) if _is_sandboxed(cluster, p.info["cmdline"])], 10)
    return {
        "submissions": len(sources),
        "faults": dict(Counter(name for name, *_ in struck)),
        "kills": cut_short,
        "jobs tried again": sum(attempts.values()) - len(attempts),
        "shards redone": redone,
        "longest wait for work to resume": round(max(waits), 1),
        "longest wait for a cut job": round(max(_retaken_after(taken), default=0), 1),
    }


def _retaken_after(taken):
    last = {}
    for at, work in taken:
        if work in last:
            yield at - last[work]
        last[work] = at


def _is_sandboxed(cluster, command):
    return any("detectboard_child.py" in word and str(cluster.folder) in word for word in command or [])
