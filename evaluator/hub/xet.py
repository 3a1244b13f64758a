"""Standard exceptions for downloads through Xet, the store that holds the Hub's large files."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import errors

DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.EIO)

_ERRNO = re.compile(r"(?:os error|Os \{ code:) (\d+)")


@contextmanager
def standard_errors() -> Iterator[None]:
    """Raise a failed transfer as the disk's `OSError`, or else as `ConnectionError`.

    hf_xet raises `RuntimeError` for an outage and for a full disk alike, and gives the cause only in its message.
    """
    try:
        yield
    except (errors.HfHubHTTPError, errors.EntryNotFoundError):
        raise
    except (RuntimeError, OSError) as error:
        if getattr(error, "errno", None):
            raise
        if (match := _ERRNO.search(str(error))) and (code := int(match[1])) in DISK_ERRORS:
            raise OSError(code, os.strerror(code)) from error
        raise ConnectionError(str(error)) from error
