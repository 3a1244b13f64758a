"""A process that is started before it is needed, since importing torch and transformers takes several seconds."""

import shutil
from collections.abc import Callable
from pathlib import Path

from evaluator.errors import Failure
from evaluator.packages.workspace import Workspace, stage_library
from evaluator.sandbox import privileges
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.process import Process

# Copying more would take about as long as starting anew.
MAX_COPIED_BYTES = 2 * 10**9
MODULES = [
    "detectors.classifier",
    "detectors.likelihood.detector",
    "transformers.models.bert.modeling_bert",
    "transformers.models.roberta.modeling_roberta",
]


class Spare:
    """A child that holds Detectboard's own code, and no file or text of anyone's. It serves one detector, once.

    It owns the empty `folder`, in which that detector is to be staged.
    """

    def __init__(self, folder: Path, confinement: Confinement) -> None:
        self._confinement = confinement
        self._empty = Workspace(folder.resolve())
        self.folder = self._empty.folder
        stage_library(self._empty)
        self._process = Process(self._empty, confinement, is_own_code=True)
        self._process.begin({"do": "preload", "modules": MODULES})

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive

    def process_for(self, workspace: Workspace, watch: Callable[[], None]) -> Process | None:
        """Hand the process over to a workspace in its folder. Return None if it has died, or cannot see the files."""
        self._process.watch = watch
        try:
            if self._confinement.mode == "sandbox":
                self._bring_files_in(workspace)
            self._process.wait(self._confinement.limits.load_seconds)
        except (OSError, Failure):
            self._process.close()
            return None
        return self._process

    def close(self) -> None:
        self._process.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _bring_files_in(self, workspace: Workspace) -> None:
        """Put files in place of the links that leave the folder, since nothing can be mounted in a running sandbox.

        The folder is read-only in there, so a hard link is safe.
        """
        if privileges.drops_root():
            privileges.open_to_others(workspace)
        draft, copied = self.folder / "draft", 0
        for link in [path for path in self.folder.rglob("*") if path.is_symlink()]:
            target = link.resolve()
            if target in self._empty.linked or target.is_relative_to(self.folder):
                continue
            try:
                draft.hardlink_to(target)
            except OSError:  # it is on another file system
                if (copied := copied + target.stat().st_size) > MAX_COPIED_BYTES:
                    raise
                shutil.copy(target, draft)
            draft.replace(link)
