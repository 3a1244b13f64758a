"""In WAL mode even a reader writes an index beside the database. Where it cannot, this opens it without one.

See https://sqlite.org/wal.html#read_only_databases.
"""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from django.db.backends.sqlite3 import base

from leaderboard.unwritable import is_refused_write

RECOVERY_SECONDS = 60


class DatabaseWrapper(base.DatabaseWrapper):
    # A process's connections share one index, which stays read-only until the last of them has closed. So after a
    # refusal none is kept between requests for a while, and writing works again as soon as the disk does.
    _reuse_from = 0.0
    _unlocked_file: os.stat_result | None = None

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        path, self._unlocked_file = Path(conn_params["database"]), None
        try:
            with closing(sqlite3.connect(**conn_params)) as trial:
                trial.execute("PRAGMA schema_version")
        except sqlite3.OperationalError as error:
            if not (is_refused_write(error) and path.exists()):
                raise
            # Commits may still be in the log. Only without a log is the file the whole database.
            if Path(f"{path}-wal").exists():
                options = "mode=ro&readonly_shm=1"
            else:
                options, self._unlocked_file = "immutable=1", path.stat()
            conn_params = conn_params | {"database": f"{path.as_uri()}?{options}"}
            DatabaseWrapper._reuse_from = time.monotonic() + RECOVERY_SECONDS
        if time.monotonic() < DatabaseWrapper._reuse_from:
            self.close_at = time.monotonic()
        return super().get_new_connection(conn_params)

    def has_changed_unnoticed(self) -> bool:
        """Whether the file was opened without locks, and a process that can write to it has done so since."""
        before = self._unlocked_file
        return before is not None and Path(self.settings_dict["NAME"]).stat().st_mtime_ns != before.st_mtime_ns
