"""Every message is queued in the database and sent by the reconciler, which tries it again for a day."""

import logging
from datetime import timedelta

from django.core.mail import send_mail
from django.utils import timezone

from leaderboard.accounts.models import QueuedMail

logger = logging.getLogger(__name__)

MIN_RETRY, MAX_RETRY, EXPIRY = timedelta(seconds=2), timedelta(minutes=5), timedelta(days=1)


def queue(recipient: str, subject: str, body: str) -> None:
    QueuedMail.objects.create(recipient=recipient, subject=" ".join(subject.split()), body=body)


def send_due() -> None:
    """Send what is due. A message may hold a link that resets a password, so none is kept once sent or expired."""
    expired, _ = QueuedMail.objects.filter(created_at__lt=timezone.now() - EXPIRY).delete()
    if expired:
        logger.warning("Gave up on %d messages that could not be sent in a day.", expired)
    for mail in QueuedMail.objects.filter(due_at__lte=timezone.now()).order_by("due_at")[:20]:
        row = QueuedMail.objects.filter(pk=mail.pk)
        # Putting it off is the claim: of several reconcilers one gets it, and if that one dies it comes due again.
        if not row.filter(due_at=mail.due_at).update(due_at=timezone.now() + MAX_RETRY):
            continue
        try:
            send_mail(mail.subject, mail.body, None, [mail.recipient])
        except (OSError, ValueError) as error:
            logger.warning("%s could not be sent, and will be tried again: %s", mail, error)
            now = timezone.now()
            row.update(due_at=now + min(max(now - mail.created_at, MIN_RETRY), MAX_RETRY))  # so each wait doubles
        else:
            row.delete()
