"""What staff can do with a closed detector: enter it, stop it and resume it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import IntegrityError, transaction
from django.db.models.functions import Coalesce, Now
from django.utils import timezone

from evaluator.errors import InputError
from leaderboard.accounts.models import User
from leaderboard.closed.models import ClosedEntry
from leaderboard.closed.planning import Plan
from leaderboard.queue.models import NO_LEASE
from leaderboard.queue.waking import wake
from leaderboard.releases.models import Disclosure


def enter(plan: Plan, user: User) -> ClosedEntry:
    """Queue what a plan says. The disclosure is recorded with it, before any text is sent."""
    description = plan.description
    options = description.model_dump(mode="json", exclude_none=True)
    alike = plan.release.closed_entries.filter(host=description.host).exclude(done=False)
    same = next((entry for entry in alike if (entry.options, entry.sample) == (options, plan.sample)), None)
    if same and not plan.afresh:
        advice = "" if same.findings else " Resume it instead."
        raise InputError(f"{description.name} is already entered on this sample, and has {same.state}.{advice}")
    with _queueing(description.host):
        return ClosedEntry.objects.create(
            release=plan.release,
            disclosure=Disclosure.objects.create(
                release=plan.release, host=description.host, model=description.name, user=user
            ),
            host=description.host,
            options=options,
            sample=plan.sample,
            calls=plan.calls,
            answers_since=timezone.now() if plan.afresh else None,
            seen_groups=plan.seen_groups,
        )


def stop(entry: ClosedEntry) -> None:
    """Send no more. If it is resumed at once, it waits until its worker has saved the answers that are on their way."""
    ClosedEntry.objects.filter(pk=entry.pk, done=False).update(
        not_before=Coalesce("leased_until", Now()), **NO_LEASE, done=True, problem="Staff stopped it."
    )


def resume(entry: ClosedEntry) -> None:
    """Queue a stopped entry again. The texts that it refused are offered once more."""
    if entry.release.retired_at:
        raise InputError(f"{entry.release} is retired, and its board is frozen.")
    with _queueing(entry.host):
        stopped = ClosedEntry.objects.filter(pk=entry.pk, done=True, findings__isnull=True)
        if not stopped.update(done=False, retries=0, refused=[], problem="", staff_log=""):
            raise InputError(f"{entry.name} has not stopped, so there is nothing to resume.")


@contextmanager
def _queueing(host: str) -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
            transaction.on_commit(wake, robust=True)
    except IntegrityError:
        raise InputError(f"Texts are already being sent to {host}. Wait for that to end, or stop it.") from None
