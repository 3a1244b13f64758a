"""The one module that knows Celery's options."""

import logging
import os
import tempfile
from pathlib import Path
from typing import Any

from celery import Celery
from django.conf import settings
from kombu.exceptions import OperationalError
from kombu.transport import filesystem

from leaderboard.home import home

logger = logging.getLogger(__name__)

WORK_TASK = "detectboard.work"


class WholeMessages(filesystem.Channel):
    """kombu writes a message where readers look, and a worker that reads half of one stops. This moves it there."""

    def _put(self, queue: str, payload: Any, **options: Any) -> None:  # type: ignore[override]
        with tempfile.TemporaryDirectory(dir=home("broker")) as self.data_folder_out:
            super()._put(queue, payload, **options)
            for message in Path(self.data_folder_out).iterdir():
                message.rename(Path(self.data_folder_in, message.name))


class FilesystemTransport(filesystem.Transport):
    Channel = WholeMessages


app = Celery("detectboard", fixups=[])
app.conf.update(
    # Messages may be lost or repeated, so none is acknowledged late and none has a result.
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_timeout=2,
    broker_connection_max_retries=None,
    # One detector at a time, in a child process that the worker starts and watches itself.
    worker_pool="solo",
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)
if settings.BROKER_URL:
    app.conf.update(
        broker_url=settings.BROKER_URL, broker_transport_options={"socket_connect_timeout": 2, "socket_timeout": 10}
    )
else:
    app.conf.update(
        broker_url="filesystem://localhost",
        broker_transport=f"{__name__}:FilesystemTransport",
        broker_transport_options={
            "data_folder_in": os.fspath(home("broker", "messages")),
            # Used only if kombu stops calling `_put`, which is not part of its public interface.
            "data_folder_out": os.fspath(home("broker", "messages")),
            "control_folder": os.fspath(home("broker", "control")),
            "polling_interval": 0.1,
        },
    )


def send_wake_up(queue: str) -> bool:
    """Tell a worker to look for work. If the broker is down, the reconciler will do it later."""
    return send(WORK_TASK, queue, expires=60)


def send(task: str, queue: str, **options: Any) -> bool:
    """Send a message, and return whether the broker took it."""
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            app.send_task(task, connection=connection, queue=queue, **options)
    except (OperationalError, OSError) as error:
        logger.warning("The broker could not be reached: %s", error)
        return False
    return True
