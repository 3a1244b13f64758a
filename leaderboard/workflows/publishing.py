"""A release's life: draft, published, retired."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from evaluator.building.audit import audit
from evaluator.errors import InputError
from evaluator.release import folder, validation
from leaderboard.queue.models import NO_LEASE
from leaderboard.releases import blindness, files, history
from leaderboard.releases.catalogue import catalogue_of
from leaderboard.releases.models import Release
from leaderboard.results import roster
from leaderboard.results.finals import final_runs
from leaderboard.studies.models import Study
from leaderboard.submissions.models import Run, State
from leaderboard.workflows import carrying
from leaderboard.workflows.baselines import FIRST, enter_first
from leaderboard.workflows.runs import lifecycle
from leaderboard.workflows.runs.transitions import Event

# When each release was published, when it was retired, and when it handed out its test texts.
States = dict[int, Sequence[datetime | None]]


def add_draft(built: folder.Release) -> Release:
    """Check, audit and store a built release. One that is here already is returned as it is."""
    digest = files.digest_of(built)
    if known := Release.objects.filter(digest=digest).first():
        return known
    validation.check_shape(built)
    audited = audit(built).replace(too_small=validation.small_slices(built))
    files.store(built, digest)
    test, reserve = (set(built.table(split, ["text"])["text"].unique().to_pylist()) for split in folder.HIDDEN_SPLITS)
    fields = {
        "name": built.manifest.name,
        "manifest": built.manifest,
        "audit": audited,
        "crossings": history.crossings(built),
        "hidden_texts": len(test),
        "reserve_texts": len(reserve - test),
    }
    catalogue_of(release := Release.objects.get_or_create(digest=digest, defaults=fields)[0])
    return release


def publish(release: Release, waiver: str = "") -> Release:
    """Make a draft, or a release that is not retired, current. The baselines and every live entry are queued on it.

    A shared task is published beside the current release instead, and gets only the baselines.
    """
    release.refresh_from_db()
    if release.is_task and not release.is_draft:
        raise InputError(f"{release} is a shared task, and cannot be the current release.")
    if release.retired_at:
        raise InputError(f"{release} is retired, and its board is frozen. It can be reinstated in the admin.")
    if release.is_draft:
        _refuse_if_unfit(release, waiver.strip())
    return _put_to_use(release, waiver.strip())


def reinstate(release: Release) -> Release:
    """Make a retired release current again, which thaws its board."""
    release.refresh_from_db()
    if not release.retired_at:
        raise InputError(f"{release} is not retired.")
    if release.is_task:
        raise InputError(f"{release} is a finished shared task, and its result is final.")
    return _put_to_use(release)


def retire(release: Release) -> None:
    """Stop all work on a release and freeze its board. If it was current, the latest other one that can takes over."""
    states = current_states()
    release.refresh_from_db()
    if release.is_draft or release.retired_at:
        raise InputError(f"That cannot be done to a {release.state} release.")
    successor = successor_of(release) if release.is_current else None
    with changing(states):
        if Release.objects.get(pk=release.pk).phase in ("upcoming", "open"):
            raise InputError(f"{release} is a shared task that has not closed. Close it first.")
        carrying.stop_runs(release.runs.all())
        if release.is_task:
            _reveal(release)
        roster.freeze(release)
        Release.objects.filter(pk=release.pk).update(is_current=False, retired_at=timezone.now())
        Study.objects.filter(release=release).update(**NO_LEASE, done=True)
        if successor:
            _open(successor)
    release.refresh_from_db()


def refuse_if_crossed(release: Release) -> None:
    if problems := history.compare(release):
        raise InputError(f"{release} cannot be used. {' '.join(problems)}")


def lock_releases() -> None:
    """Keep every release as it is until the transaction ends."""
    current_states(lock=True)


def discard(release: Release) -> None:
    if not release.is_draft:
        raise InputError("A published release is permanent. It can be retired.")
    trained = list(release.runs.exclude(trained="").values_list("trained", flat=True))
    with transaction.atomic():
        release.runs.all().delete()
        Release.objects.filter(pk=release.pk).delete()
    files.remove(release)
    for name in trained:
        if not Run.objects.filter(trained=name).exists():  # a grown release shares its predecessor's
            default_storage.delete(name)


def name_problem(release: Release) -> str:
    """Say so if a draft's name is that of a published release."""
    if release.is_draft and Release.public().filter(name=release.name).exists():
        return f"A different release is already published as {release.name}. Build this one again under a new name."
    return ""


def check_can_publish(release: Release) -> None:
    """Refuse a draft that no reason could excuse. Comparing it with other releases is slow, and is left until later."""
    if problem := name_problem(release):
        raise InputError(problem)
    if release.audit.too_small:
        raise InputError(" ".join(release.audit.too_small))
    if release.is_task and release.closes_at and release.closes_at <= timezone.now():
        raise InputError("Its closing time has passed. Give it a later one.")


def _refuse_if_unfit(release: Release, waiver: str) -> None:
    check_can_publish(release)
    if release.audit.failures and not waiver:
        raise InputError(
            f"Its audit fails. {' '.join(release.audit.failures)} It can be published only with a reason, "
            "which the board will show."
        )


def _put_to_use(release: Release, waiver: str = "") -> Release:
    states = current_states() | {release.pk: (release.published_at, release.retired_at, release.handed_out_at)}
    if not release.is_current:
        refuse_if_crossed(release)
        if problems := blindness.early_reveals(release):
            raise InputError(f"{release} cannot be used now. {' '.join(problems)}")
    with changing(states):
        if release.is_draft:
            Release.objects.filter(pk=release.pk).update(
                published_at=timezone.now(),
                previous=None if release.is_task else Release.current() or _boards().first(),
                waiver=waiver if release.audit.failures else "",
                crossings=[],
            )
            Release.objects.filter(published_at=None).update(crossings=None)  # a worker compares them again
        if release.retired_at:
            Study.objects.filter(release=release).update(done=False)
        if release.is_task:
            _open_task(release)
        else:
            _open(release)
    return release


def _open_task(task: Release) -> None:
    """Queue a task's baselines. If it is blind, hold back what their trial on the draft found."""
    task.refresh_from_db()
    if task.is_blind:
        trials = list(task.runs.select_for_update().values_list("pk", flat=True))  # one may be ranking just now
        Run.objects.filter(pk__in=trials, state=State.RANKED).update(state=State.HELD)
    enter_first(task)


def _reveal(task: Release) -> None:
    """Rank the runs that a task has held back. Each entrant is told of its final entry, and not of every other."""
    for pk in task.runs.filter(state=State.HELD).order_by("pk").values_list("pk", flat=True):
        with lifecycle.locked(pk) as run:
            lifecycle.apply(run, Event.REVEALED)
    ranked = task.runs.filter(state=State.RANKED)
    ranked.update(mail_due=None)
    ranked.listed().filter(pk__in=final_runs(task, [State.RANKED])).update(mail_due=timezone.now())


def _boards() -> QuerySet[Release]:
    """Return the published releases that are, were or could be current."""
    return Release.public().filter(is_task=False)


def _open(release: Release) -> None:
    Release.objects.filter(is_current=True).update(is_current=False)
    Release.objects.filter(pk=release.pk).update(is_current=True, retired_at=None)
    release.refresh_from_db()
    release.runs.filter(submission__builtin__in=FIRST).update(repeat=False)  # an empty board is waiting on its trial
    enter_first(release)
    carrying.restore_entries()
    Study.objects.get_or_create(release=release)


def successor_of(release: Release) -> Release | None:
    """Return the release that takes over from this one: never a demo, or one whose hidden text has become public."""
    others = _boards().filter(retired_at=None).exclude(pk=release.pk)
    fit = (
        other
        for other in others
        if not (other.manifest.demo or history.compare(other) or blindness.early_reveals(other))
    )
    return next(fit, None)


def current_states(*, lock: bool = False) -> States:
    releases = Release.objects.select_for_update(no_key=True) if lock else Release.objects.all()
    rows = releases.order_by("pk").values_list("pk", "published_at", "retired_at", "handed_out_at")
    return {pk: dates for pk, *dates in rows}


@contextmanager
def changing(expected: States) -> Iterator[None]:
    """Change releases one admin at a time. Comparing them is too slow to hold a lock for, so it is done before."""
    with transaction.atomic():
        now = current_states(lock=True)
        if any(list(expected.get(pk, (None, None, None))) != list(now.get(pk, ())) for pk in {*expected, *now}):
            raise InputError("Someone else has just changed a release. Look at it again.")
        yield
