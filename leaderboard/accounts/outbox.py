"""Every message is queued in the database and sent by the reconciler, which tries it again for a day."""

import logging
import math
from datetime import timedelta

from django.core.mail import send_mail
from django.utils import timezone

from leaderboard.accounts.models import QueuedMail
from leaderboard.queue.leases import Lease
from leaderboard.queue.retries import RetryPolicy, retry

logger = logging.getLogger(__name__)

RETRY = RetryPolicy(math.inf, first_delay=timedelta(seconds=2), max_delay=timedelta(minutes=5), growth=2)
EXPIRY = timedelta(days=1)
MESSAGES_AT_ONCE = 20


def queue(recipient: str, subject: str, body: str) -> None:
    QueuedMail.objects.create(recipient=recipient, subject=" ".join(subject.split()), body=body)


def send_due() -> None:
    """Send what is due. A message may hold a link that resets a password, so none is kept once sent or expired."""
    expired, _ = QueuedMail.objects.filter(created_at__lt=timezone.now() - EXPIRY).delete()
    if expired:
        logger.warning("Gave up on %d messages that could not be sent in a day.", expired)
    for mail in QueuedMail.expired():
        retry(mail, RETRY)
    for _ in range(MESSAGES_AT_ONCE):
        if (lease := Lease.take_first(QueuedMail.waiting().order_by("not_before", "pk"), "reconciler")) is None:
            return
        mail = lease.work
        try:
            send_mail(mail.subject, mail.body, None, [mail.recipient])
        except (OSError, ValueError) as error:
            logger.warning("%s could not be sent, and will be tried again: %s", mail, error)
            retry(mail, RETRY)
        else:
            mail.delete()
