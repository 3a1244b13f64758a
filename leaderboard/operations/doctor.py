"""What is wrong with this host's setup, and what to do about it."""

import importlib.util
import shutil
from collections.abc import Callable, Iterator
from typing import NamedTuple

from django.conf import settings
from django.core import checks, mail
from django.core.mail.backends import console

from evaluator.building.groups import key_fingerprint
from evaluator.errors import InputError
from evaluator.hub import cache
from evaluator.packages.builtins import require
from evaluator.sandbox import devices, nvml, privileges
from evaluator.sandbox.gpucheck import gpu_problems
from evaluator.sandbox.selfcheck import sandbox_problem
from leaderboard.home import home, split_key
from leaderboard.jobs.models import Job
from leaderboard.operations import probes
from leaderboard.queue.models import Queue, Worker
from leaderboard.releases import files
from leaderboard.releases.models import Release


class Finding(NamedTuple):
    """The outcome of one check. `level` is "ok", "warning" or "error"."""

    check: str
    level: str
    message: str


def examine() -> Iterator[Finding]:
    """Run each check that applies to this host. Those of scoring are left out where torch is not installed."""
    scores_here = importlib.util.find_spec("torch") is not None
    database = _check("Database", probes.migrations, "It answers, and is up to date.")
    yield database
    yield _check("Broker", probes.broker, "It answers.")
    yield _check("Storage", probes.storage, "It can be written.")
    yield _check("Disk", _disk)
    if database.level == "ok":
        yield _check("Release", _release)
        yield _check("Split key", _split_key, "It is the one that the releases were built with.", level="warning")
        yield _check("Workers", _workers, level="warning")
    if scores_here:
        yield _check("Sandbox", _sandbox, "It confines code.")
        yield _check("User", _unprivileged, "Submitted code does not run as root.", level="warning")
        yield from _hardware()
        yield _check(
            "Extras", lambda: require(["pyphen", "spacy", "en_core_web_sm", "shap"]), "Installed.", level="warning"
        )
        yield _check("Model cache", _model_cache)
    if settings.PUBLIC_URL:
        yield _check("Public settings", _deployment_checks, "Django's deployment checks pass.")
        yield _check("Mail", _mail, "The server answers.")


def _check(name: str, probe: Callable[[], object], ok_message: str = "", *, level: str = "error") -> Finding:
    """Run a probe. A failure gets this `level`, and a pass says `ok_message` or what the probe returned."""
    returned: list[object] = []
    if problem := probes.problem(lambda: returned.append(probe())):
        return Finding(name, level, problem)
    return Finding(name, "ok", ok_message or str(returned[0]))


def _disk() -> str:
    free_bytes = shutil.disk_usage(home("work")).free
    free = f"{free_bytes / 1e9:.1f} GB are free in {home()}."
    if free_bytes < settings.MIN_FREE_BYTES:
        raise InputError(f"{free} Workers pause until there is more.")
    return free


def _release() -> str:
    if (release := Release.current()) is None:
        raise InputError("None is current. Run `detectboard setup`, or publish one.")
    files.fetch(release)
    return f"{release} is current, and its files match their hashes."


def _split_key() -> None:
    used = set(Release.public().values_list("manifest__key_fingerprint", flat=True))
    if used and key_fingerprint(split_key()) not in used:
        raise InputError("No published release was built with this host's key. Set DETECTBOARD_SPLIT_KEY.")


def _workers() -> str:
    counts = ", ".join(f"{Worker.alive(queue).count()} on {queue}" for queue in Queue.values)
    if not Worker.alive().exists():
        raise InputError(f"None takes runs, and {Job.waiting().count()} jobs wait. Start `detectboard worker`.")
    return f"{counts}."


def _sandbox() -> None:
    if problem := sandbox_problem():
        raise InputError(f"{problem} In a container, see docs/docker.md.")


def _unprivileged() -> None:
    if privileges.stays_root():
        raise InputError(privileges.ROOT_ADVICE)


def _hardware() -> Iterator[Finding]:
    """Report the driver, and whether kernels run on each visible GPU."""
    gpus = devices.visible_gpus()
    if problem := nvml.driver().problem:
        yield Finding("Hardware", "warning", problem)
    if not gpus:
        yield Finding("Hardware", "ok", devices.hardware_class())
    for gpu, failed in gpu_problems(gpus).items():
        if failed:
            yield Finding("Hardware", "error", failed)
        else:
            yield Finding("Hardware", "ok", f"Kernels ran on GPU {gpu.number} ({gpu.model}).")


def _model_cache() -> str:
    return f"It holds {sum(cache.sizes().values()) / 1e9:.1f} of {settings.MODEL_CACHE_BYTES / 1e9:g} GB."


def _deployment_checks() -> None:
    every_problem = checks.run_checks(include_deployment_checks=True)
    if problems := [each for each in every_problem if each.id != "mail.E001"]:  # mail has a row of its own
        raise InputError(" ".join(str(each.msg) for each in problems))


def _mail() -> None:
    if isinstance(mailer := mail.mailers.default, console.EmailBackend):
        raise InputError("Nobody can finish signing up, because mail is only printed. Set DETECTBOARD_MAIL_URL.")
    with mailer:
        pass
