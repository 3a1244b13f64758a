"""Doing an admin's build on a worker.

The build itself is `detectboard release build`, or `grow`, in a child process, since generation may initialise CUDA.
"""

import logging
import os
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from django.core.files.storage import default_storage
from django.core.files.uploadedfile import UploadedFile
from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from evaluator import fixtures
from evaluator.building.groups import key_fingerprint
from evaluator.building.growth.one_step import Addition, additions_for
from evaluator.building.recipe import Source, read_recipe
from evaluator.errors import InputError
from evaluator.packages import uploads
from evaluator.records import Json
from evaluator.release import folder
from evaluator.sandbox.process import kill_group
from leaderboard.accounts.models import User
from leaderboard.home import split_key
from leaderboard.processes import ERROR_FILE, start
from leaderboard.queue.handlers import LeaseHandler
from leaderboard.queue.leases import Lease, LeaseLostError
from leaderboard.queue.models import NO_LEASE, Worker
from leaderboard.queue.waking import is_making_headway, wake
from leaderboard.releases import files
from leaderboard.releases.models import Build, HiddenTextView, Release
from leaderboard.workflows import publishing
from leaderboard.workflows.runs.transitions import PATIENCE

logger = logging.getLogger(__name__)


# A build prints its progress every few minutes, and generation on a CPU is slow.
MAX_SILENCE, MAX_BUILD_TIME = timedelta(hours=3), timedelta(days=7)
TIME_TO_RETRY = timedelta(days=1)


class BuildLease(Lease[Build]):
    max_silence_seconds = 2 * int(MAX_SILENCE.total_seconds())


def request_build(
    user: User,
    shipped: str,
    uploaded: Sequence[UploadedFile],
    options: Json | None = None,
    grows: Release | None = None,
) -> Build:
    """Queue a build of a new release, or of the successor of the one that it `grows`."""
    stored = [default_storage.save(f"builds/{uuid.uuid4().hex}/{file.name}", file) for file in uploaded]
    made = Build.objects.create(
        created_by=user,
        shipped=shipped,
        files=stored,
        options=options or {},
        grows=grows,
        key_fingerprint=key_fingerprint(split_key()),
    )
    transaction.on_commit(wake, robust=True)
    return made


def cancel_build(work: Build) -> None:
    Build.objects.filter(pk=work.pk, done=False).update(**NO_LEASE, done=True, error=Build.CANCELLED)


def retry_build(work: Build, user: User) -> None:
    """Queue a build that failed or was cancelled again, as this user's, since their permissions now apply to it."""
    with transaction.atomic():
        work = Build.objects.select_for_update().get(pk=work.pk)
        if not work.error:
            raise InputError("Only a build that failed or was cancelled can be tried again.")
        if work.uploads_deleted or not all(map(default_storage.exists, work.files)):  # a backup leaves them out
            raise InputError("Its uploads are gone. Send them again in a new build.")
        Build.objects.filter(pk=work.pk).update(
            done=False,
            error="",
            log="",
            retries=0,
            interruptions=0,
            not_before=Now(),
            uploads_expire_at=None,
            created_by=user,
            key_fingerprint=key_fingerprint(split_key()),
        )
        transaction.on_commit(wake, robust=True)


def remove_spent_uploads() -> None:
    """Delete the uploads of builds that have ended, since they can hold private text. A failed one's wait a while."""
    ended = Build.objects.filter(done=True).exclude(files=[])
    has_failed = ~Q(error__in=["", Build.CANCELLED])
    for pk in ended.filter(has_failed, uploads_expire_at=None).values_list("pk", flat=True):
        ended.filter(pk=pk).update(uploads_expire_at=Now() + TIME_TO_RETRY)
    spent = ended.filter(~has_failed | Q(uploads_expire_at__lt=Now()))
    for pk, names in spent.values_list("pk", "files"):
        if spent.filter(pk=pk).update(uploads_deleted=True):  # unless it has just been tried again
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
        manifests = [] if lease.work.shipped or lease.work.grows else list(inputs.rglob(folder.MANIFEST))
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
    work = lease.work
    arguments = _grow_arguments(work, work.grows, inputs) if work.grows else _build_arguments(work, inputs)
    for name, value in work.options.items():
        option = f"--{name.replace('_', '-')}"
        arguments.append(option if value is True else f"{option}={value}")
    log, error_file = scratch / "log", scratch / "error"
    command = [sys.executable, "-P", "-m", "detectboard", "release", *arguments, f"--out={scratch / 'out'}"]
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


def _build_arguments(work: Build, inputs: Path) -> list[str]:
    """Return the arguments that build the shipped or uploaded recipe."""
    uploaded = [path for path in inputs.rglob("*") if path.is_file()]
    if work.shipped:
        path = fixtures.RECIPES[work.shipped]
    else:
        recipes = [path for path in uploaded if path.suffix.lower() == ".toml"]
        if len(recipes) != 1:
            raise InputError(
                f"The upload must hold one .toml recipe or a built release, and it holds {len(recipes)} recipes."
            )
        path = recipes[0]
    recipe = read_recipe(path)
    if not work.shipped:
        _refuse_host_paths(recipe.host_paths())
    return ["build", str(path), "--require-free-name", *_sources_option(path, recipe.sources.values(), inputs)]


def _grow_arguments(work: Build, release: Release, inputs: Path) -> list[str]:
    """Return the arguments that grow a release by the uploaded recipe or table, or else by a model's texts."""
    uploaded = [path for path in inputs.rglob("*") if path.is_file()]
    chosen = [path for path in uploaded if path.suffix.lower() == ".toml"] or uploaded
    if len(chosen) > 1:
        raise InputError("The upload must hold one table, or one .toml recipe with the files that it names.")
    base = files.fetch(release)
    addition = Addition(file=chosen[0] if chosen else None, **work.options)
    additions = additions_for(base, addition)
    _refuse_host_paths(additions.host_paths())
    for endpoint in {generator.endpoint for generator in additions.generators.values() if generator.endpoint}:
        if not work.created_by.has_perm("releases.view_hidden_text"):
            raise InputError("An endpoint would be sent hidden text, which needs the permission to view hidden text.")
        what = f"hidden texts of release {release.name}, by sending them to {urlsplit(endpoint).hostname}"
        HiddenTextView.objects.create(user=work.created_by, what=what[:400])
    arguments = ["grow", f"--from={base.folder}", *map(str, chosen)]
    if addition.is_recipe:
        arguments += _sources_option(chosen[0], additions.sources.values(), inputs)
    return arguments


def _refuse_host_paths(outside: list[str]) -> None:
    if outside:
        raise InputError(f"An uploaded recipe can name uploaded files only, and this one names {outside[0]}.")


def _sources_option(recipe: Path, sources: Iterable[Source], inputs: Path) -> list[str]:
    """Name the folder that the recipe's paths start from. A zip often wraps its files in one more.

    With no files but a recipe there is no such folder, and whatever the recipe names is downloaded.
    """
    data = [path for path in inputs.rglob("*") if path.is_file() and path != recipe]
    if not data:
        return []
    starts = {
        part for source in sources for file in source.files or [""] for part in Path(source.folder, file).parts[:1]
    }
    root = recipe.parent if all(path.is_relative_to(recipe.parent) for path in data) else inputs
    while len(tops := {path.relative_to(root).parts[0] for path in data}) == 1 and not tops & starts:
        if not (inner := root / tops.pop()).is_dir():
            break
        root = inner
    return [f"--sources={root}"]
