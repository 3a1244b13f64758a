"""Telling owners where their runs stand."""

import logging

from django.conf import settings
from django.db import DatabaseError, transaction
from django.template.loader import render_to_string

from leaderboard.accounts import outbox
from leaderboard.results.ranking import standing_of
from leaderboard.submissions.models import Run, State, Submission, belongs_to

logger = logging.getLogger(__name__)


def queue_due() -> None:
    """Queue one message for each run whose owner has yet to be told, however many reconcilers there are."""
    for run in Run.objects.filter(mail_due__isnull=False).select_related("submission__owner", "release")[:20]:
        try:
            message = _compose(run)
        except DatabaseError:
            raise
        except Exception:
            logger.exception("The message about %s could not be written", run)
            message = None
        with transaction.atomic():
            if Run.objects.filter(pk=run.pk, mail_due=run.mail_due).update(mail_due=None) and message:
                outbox.queue(*message)


def _compose(run: Run) -> tuple[str, str, str] | None:
    """Return the recipient, subject and body, or None if nobody is to be told."""
    owner = run.submission.owner
    if owner is None or not owner.wants_mail or run.is_working:
        return None
    is_still_theirs = Submission.objects.filter(belongs_to(owner), pk=run.submission_id).exists()
    if not (is_still_theirs and (address := owner.trusted_email)):
        return None
    standing = standing_of(run) if run.state == State.RANKED else None
    state = "Not ranked" if standing and standing.rank is None else run.get_state_display()
    body = render_to_string("submissions/mail.txt", {"run": run, "standing": standing, "site": settings.SITE_URL})
    return address, f"{run.submission.name}: {state}", body
