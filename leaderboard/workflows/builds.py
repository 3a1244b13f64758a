"""Doing an admin's build on a worker.

The build itself is `detectboard release build` in a child process, since generation may initialise CUDA.
"""

import logging
import os
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models.functions import Now

from evaluator import fixtures
from evaluator.building.groups import key_fingerprint
from evaluator.building.recipe import read_recipe
from evaluator.errors import InputError
from evaluator.packages import uploads
from evaluator.release import folder
from evaluator.sandbox.process import kill_group
from leaderboard.accounts.models import User
from leaderboard.home import split_key
from leaderboard.processes import ERROR_FILE, start
from leaderboard.queue.handlers import LeaseHandler
from leaderboard.queue.leases import Lease, LeaseLostError
from leaderboard.queue.models import Worker
from leaderboard.queue.waking import is_making_headway, wake
from leaderboard.releases import files
from leaderboard.releases.models import Build
from leaderboard.workflows import publishing
from leaderboard.workflows.runs.transitions import PATIENCE

logger = logging.getLogger(__name__)


# A build prints its progress every few minutes, and generation on a CPU is slow.
MAX_SILENCE, MAX_BUILD_TIME = timedelta(hours=3), timedelta(days=7)


class BuildLease(Lease[Build]):
    max_silence_seconds = 2 * int(MAX_SILENCE.total_seconds())


def request_build(user: User, shipped: str, uploaded: Sequence[UploadedFile]) -> Build:
    stored = [default_storage.save(f"builds/{uuid.uuid4().hex}/{file.name}", file) for file in uploaded]
    made = Build.objects.create(
        created_by=user, shipped=shipped, files=stored, key_fingerprint=key_fingerprint(split_key())
    )
    transaction.on_commit(wake, robust=True)
    return made


def remove_spent_uploads() -> None:
    """Delete the uploads of every build that has ended, since they can hold private text."""
    for pk, names in Build.objects.filter(done=True).exclude(files=[]).values_list("pk", "files"):
        for name in names:
            default_storage.delete(name)
        Build.objects.filter(pk=pk).update(files=[])


class BuildHandler(LeaseHandler[BuildLease]):
    model = Build

    def claim(self) -> BuildLease | None:
        return BuildLease.take_first(Build.waiting().order_by("pk"), self.worker.name)

    def handle(self, lease: BuildLease) -> None:
        build(lease, self.worker.folder, self.watch)

    @classmethod
    def given_up(cls, work: Build) -> Mapping[str, object]:
        return {"done": True, "error": "Its worker kept stopping."}

    @classmethod
    def enforce_deadlines(cls) -> None:
        """Fail the builds that no worker has taken. One that is only waiting behind other work gets more time."""
        if not Worker.objects.filter(is_making_headway()).exists():
            overdue = Build.waiting().filter(not_before__lt=Now() - PATIENCE)
            overdue.update(done=True, error="No worker took it in time.")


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
    log, error_file = scratch / "log", scratch / "error"
    command = [
        sys.executable,
        "-P",
        "-m",
        "detectboard",
        "release",
        "build",
        str(recipe),
        "--out",
        str(scratch / "out"),
    ]
    if sources:
        command += ["--sources", str(sources)]
    with log.open("w") as output:
        process = start(command, output=output, cwd=inputs, env=os.environ | {ERROR_FILE: str(error_file)})
    try:
        _follow(lease, process, log, watch)
    finally:
        kill_group(process)
    if error_file.exists():
        raise InputError(error_file.read_text())
    if not (scratch / "out" / folder.MANIFEST).exists():  # a failed audit gives a status too, and still a draft
        raise InputError(f"The build ended with status {process.returncode}. See its log.")
    return scratch / "out"


def _follow(lease: BuildLease, process: subprocess.Popen[bytes], log: Path, watch: Callable[[], None]) -> None:
    """Copy the log to the build's page until the process ends. Only new output counts as progress."""
    printed, started = "", time.monotonic()
    heard = started
    while True:
        ended, now = process.poll() is not None, time.monotonic()
        if (latest := log.read_text(errors="replace")[-50_000:].replace("\0", "")) != printed:
            printed, heard = latest, now
            lease.report(log=printed)
        if ended:
            return
        if now - heard > MAX_SILENCE.total_seconds():
            raise InputError(f"The build was stopped, having printed nothing for {MAX_SILENCE.seconds // 3600} hours.")
        if now - started > MAX_BUILD_TIME.total_seconds():
            raise InputError(f"The build was stopped after {MAX_BUILD_TIME.days} days.")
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
