from datetime import timedelta

import pytest
from django.contrib import admin
from django.utils import timezone

from leaderboard.accounts import outbox
from leaderboard.accounts.models import QueuedMail
from leaderboard.operations.backups import LEFT_OUT
from tests.support.services import Smtp


@pytest.fixture
def smtp(db, settings):
    with Smtp() as server:
        options = {"host": "127.0.0.1", "port": server.port}
        settings.MAILERS = {"default": {"BACKEND": "django.core.mail.backends.smtp.EmailBackend", "OPTIONS": options}}
        yield server


def test_a_refused_address_holds_up_no_other_and_is_dropped_after_a_day(smtp):
    for recipient in ("refused@example.org", "no address\n", "taken@example.org"):
        outbox.queue(recipient, "Subject", "Body")
    outbox.send_due()
    outbox.send_due()
    assert [message["To"] for message in smtp.received] == ["taken@example.org"]
    assert QueuedMail.objects.filter(not_before__lte=timezone.now() + outbox.RETRY.first_delay * 10).count() == 2
    QueuedMail.objects.update(created_at=timezone.now() - timedelta(hours=25))
    outbox.send_due()
    assert not QueuedMail.objects.exists()


def test_queued_mail_is_in_no_admin_page_and_no_backup():
    assert (admin.site.is_registered(QueuedMail), QueuedMail._meta.label_lower in LEFT_OUT) == (False, True)
