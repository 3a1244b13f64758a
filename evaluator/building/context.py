"""What a build takes from the deployment that runs it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from evaluator.release.folder import Release


@dataclass(frozen=True)
class BuildContext:
    """The split key, folders and callbacks that a build needs besides its recipe.

    `root` is where sources' files are. With `local_copies`, a copy there is used in place of a download. `cache` keeps
    downloads and generated text between builds. `earlier` are the releases that have been published, whose texts must
    stay public or hidden as they were.
    """

    key: bytes
    root: Path
    cache: Path
    local_copies: bool = False
    earlier: Sequence[Release] = ()
    on_stage: Callable[[str], None] = lambda stage: None
    on_progress: Callable[[float], None] = lambda share: None
