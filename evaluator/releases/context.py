"""What a build takes from the deployment that runs it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Context:
    """`root` is where sources' files are. With `local_copies`, a copy there is used in place of a download.

    `cache` keeps downloads and generated text between builds. `ever_public` holds the group hashes in the public
    splits of earlier releases.
    """

    key: bytes
    root: Path
    cache: Path
    local_copies: bool = False
    ever_public: Collection[str] = ()
    on_stage: Callable[[str], None] = lambda stage: None
    on_progress: Callable[[float], None] = lambda share: None
