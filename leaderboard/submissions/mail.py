"""Telling owners where their runs stand. A message that cannot be sent is tried again for a day."""

import logging
from datetime import timedelta

from django.conf import settings
from django.core.mail import send_mail
from django.template.loader import render_to_string
from django.utils import timezone

from leaderboard.results.ranking import standing_of
from leaderboard.submissions.models import Run, State, Submission, belongs_to

logger = logging.getLogger(__name__)

RETRY, GIVE_UP = timedelta(minutes=5), timedelta(days=1)


def send_due() -> None:
    now = timezone.now()
    for run in Run.objects.filter(mail_due__lte=now).select_related("submission__owner", "release")[:20]:
        # Putting it off is the claim: of several reconcilers one gets it, and if that one dies it comes due again.
        if not Run.objects.filter(pk=run.pk, mail_due=run.mail_due).update(mail_due=now + RETRY):
            continue
        try:
            _send(run)
        except (OSError, ValueError) as error:
            logger.warning("The message about %s could not be sent: %s", run, error)
            if now - (run.finished_at or run.created_at) < GIVE_UP:
                Run.objects.filter(mail_due__lte=now).update(mail_due=now + RETRY)  # the rest would only wait in turn
                return
        Run.objects.filter(pk=run.pk, mail_due=now + RETRY).update(mail_due=None)


def _send(run: Run) -> None:
    owner = run.submission.owner
    if owner is None or not owner.wants_mail or run.is_working:
        return
    is_still_theirs = Submission.objects.filter(belongs_to(owner), pk=run.submission_id).exists()
    if is_still_theirs and (address := owner.trusted_email):
        standing = standing_of(run) if run.state == State.RANKED else None
        state = "Not ranked" if standing and standing.refusals else run.get_state_display()
        body = render_to_string("submissions/mail.txt", {"run": run, "standing": standing, "site": settings.SITE_URL})
        send_mail(" ".join(f"{run.submission.name}: {state}".split()), body, None, [address])
