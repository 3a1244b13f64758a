"""Doing an admin's build on a worker.

The build itself is `detectboard release build` in a child process, since generation may initialise CUDA.
"""

import logging
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import F
from django.db.models.functions import Now

import fixtures
from evaluator.errors import InputError
from evaluator.packages import uploads
from evaluator.releases import folder
from evaluator.releases.groups import key_fingerprint
from evaluator.releases.recipe import read_recipe
from evaluator.sandbox.process import kill_group
from leaderboard.accounts.models import User
from leaderboard.home import split_key
from leaderboard.hosting.supervisor import start
from leaderboard.jobs.models import Worker
from leaderboard.jobs.runs import PATIENCE
from leaderboard.jobs.waking import is_making_headway, wake
from leaderboard.leasing import MOST_SETBACKS, NO_LEASE, Lease, LeaseLostError
from leaderboard.releases import files, publishing
from leaderboard.releases.models import Build

logger = logging.getLogger(__name__)


# A build prints its progress every few minutes, and generation on a CPU is slow.
LONGEST_SILENCE, LONGEST_BUILD = timedelta(hours=3), timedelta(days=7)


class BuildLease(Lease[Build]):
    longest_seconds = 2 * int(LONGEST_SILENCE.total_seconds())


def request_build(user: User, shipped: str, uploaded: Sequence[UploadedFile]) -> Build:
    stored = [default_storage.save(f"builds/{uuid.uuid4().hex}/{file.name}", file) for file in uploaded]
    made = Build.objects.create(
        created_by=user, shipped=shipped, files=stored, key_fingerprint=key_fingerprint(split_key())
    )
    transaction.on_commit(wake, robust=True)
    return made


def remove_spent_uploads() -> None:
    """However a build ended. Uploads can hold private text."""
    for pk, names in Build.objects.filter(done=True).exclude(files=[]).values_list("pk", "files"):
        for name in names:
            default_storage.delete(name)
        Build.objects.filter(pk=pk).update(files=[])


def claim(worker: str) -> BuildLease | None:
    return BuildLease.take_first(Build.waiting().order_by("pk"), worker)


def take_back_expired_leases() -> None:
    Build.expired().filter(setbacks__gte=MOST_SETBACKS - 1).update(
        **NO_LEASE, done=True, error="Its worker kept stopping."
    )
    Build.expired().update(**NO_LEASE, setbacks=F("setbacks") + 1, not_before=Now())


def fail_overdue_builds() -> None:
    """One that is only waiting behind other work gets more time."""
    if not Worker.objects.filter(is_making_headway()).exists():
        Build.waiting().filter(not_before__lt=Now() - PATIENCE).update(done=True, error="No worker took it in time.")


def build(lease: BuildLease, scratch: Path, watch: Callable[[], None]) -> None:
    try:
        inputs = _unpack(lease.work, scratch)
        manifests = [] if lease.work.shipped else list(inputs.rglob(folder.MANIFEST))
        prebuilt = manifests and not any(inputs.rglob("*.toml"))
        out = manifests[0].parent if prebuilt else _run_recipe(lease, inputs, scratch, watch)
        lease.finish(release=publishing.add_draft(folder.Release.open(out)))
    except InputError as error:
        lease.finish(error=str(error).replace(f"{scratch}/inputs", "the upload"))
    except LeaseLostError:
        raise
    except Exception as error:
        logger.exception("%s failed", lease.work)
        lease.finish(error=f"The platform failed ({type(error).__name__}). The cause is in the worker's log.")
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        remove_spent_uploads()


def _unpack(work: Build, scratch: Path) -> Path:
    (inputs := scratch / "inputs").mkdir(parents=True)
    for stored in work.files:
        name = Path(stored).name
        if name.lower().endswith(".zip"):
            uploads.unpack(files.copy_from_storage(stored, scratch / name), inputs)
        else:
            files.copy_from_storage(stored, inputs / name)
    return inputs


def _run_recipe(lease: BuildLease, inputs: Path, scratch: Path, watch: Callable[[], None]) -> Path:
    if lease.work.key_fingerprint not in ("", key_fingerprint(split_key())):
        raise InputError("The worker has another split key than the site. Give both the same DETECTBOARD_SPLIT_KEY.")
    recipe, sources = _recipe_and_sources(lease.work, inputs)
    command = [
        sys.executable,
        "-P",
        "-m",
        "leaderboard",
        "release",
        "build",
        str(recipe),
        "--out",
        str(scratch / "out"),
    ]
    log = scratch / "log"
    with log.open("w") as output:
        process = start([*command, *(["--sources", str(sources)] if sources else [])], output=output, cwd=inputs)
    try:
        printed = _follow(lease, process, log, watch)
    finally:
        kill_group(process)
    if process.returncode:
        _, found, message = printed.rpartition("\nError: ")
        raise InputError(
            message.strip() if found else f"The build ended with status {process.returncode}. See its log."
        )
    return scratch / "out"


def _follow(lease: BuildLease, process: subprocess.Popen[bytes], log: Path, watch: Callable[[], None]) -> str:
    """Copy the log to the build's page until the process ends, and return it. Only new output counts as progress."""
    printed, started = "", time.monotonic()
    heard = started
    while True:
        ended, now = process.poll() is not None, time.monotonic()
        if (latest := log.read_text(errors="replace")[-50_000:].replace("\0", "")) != printed:
            printed, heard = latest, now
            lease.report(log=printed)
        if ended:
            return printed
        if now - heard > LONGEST_SILENCE.total_seconds():
            raise InputError(
                f"The build was stopped, having printed nothing for {LONGEST_SILENCE.seconds // 3600} hours."
            )
        if now - started > LONGEST_BUILD.total_seconds():
            raise InputError(f"The build was stopped after {LONGEST_BUILD.days} days.")
        watch()
        time.sleep(0.5)


def _recipe_and_sources(work: Build, inputs: Path) -> tuple[Path, Path | None]:
    """Sources are beside an uploaded recipe. With no files but a recipe, whatever it names is downloaded."""
    uploaded = [path for path in inputs.rglob("*") if path.is_file()]
    if work.shipped:
        recipe = fixtures.RECIPES[work.shipped]
    else:
        recipes = [path for path in uploaded if path.suffix.lower() == ".toml"]
        if len(recipes) != 1:
            raise InputError(
                f"The upload must hold one .toml recipe or a built release, and it holds {len(recipes)} recipes."
            )
        if outside := read_recipe(recipe := recipes[0]).host_paths():
            raise InputError(f"An uploaded recipe can name uploaded files only, and this one names {outside[0]}.")
    if not (data := [path for path in uploaded if path != recipe]):
        return recipe, None
    return recipe, _sources_root(recipe, inputs, data)


def _sources_root(recipe: Path, inputs: Path, data: list[Path]) -> Path:
    """The folder that the recipe's paths start from. A zip often wraps its files in one more."""
    starts = {
        part
        for source in read_recipe(recipe).sources.values()
        for file in source.files or [""]
        for part in Path(source.folder, file).parts[:1]
    }
    root = recipe.parent if all(path.is_relative_to(recipe.parent) for path in data) else inputs
    while len(tops := {path.relative_to(root).parts[0] for path in data}) == 1 and not tops & starts:
        if not (inner := root / tops.pop()).is_dir():
            break
        root = inner
    return root
