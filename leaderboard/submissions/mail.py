"""Telling owners where their runs stand. A message that cannot be sent is tried again for a day."""

import logging
from datetime import timedelta

from django.conf import settings
from django.core.mail import send_mail
from django.template.loader import render_to_string
from django.utils import timezone

from leaderboard.results.ranking import standing_of
from leaderboard.submissions.models import Run, State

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
    if owner and owner.email and owner.wants_mail and not run.is_working:
        standing = standing_of(run) if run.state == State.RANKED else None
        body = render_to_string("submissions/mail.txt", {"run": run, "standing": standing, "site": settings.SITE_URL})
        send_mail(" ".join(f"{run.submission.name}: {run.get_state_display()}".split()), body, None, [owner.email])
