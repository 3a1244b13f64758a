"""How a worker starts a detector: in a spare process if it has one, and otherwise in a new one."""

import logging
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from django.conf import settings

from evaluator.errors import Failure
from evaluator.hub import cache
from evaluator.packages.spec import Spec
from evaluator.packages.workspace import stage
from evaluator.sandbox.launching import Confinement
from evaluator.sandbox.limits import Limits
from evaluator.sandbox.spare import Spare
from evaluator.scoring.scorer import Scorer

logger = logging.getLogger(__name__)


class Scorers:
    """Starts each detector in a process that has served no other. Spare processes live in `spares_folder`."""

    def __init__(self, spares_folder: Path, *, has_sandbox: bool) -> None:
        self.spares_folder, self.has_sandbox = spares_folder, has_sandbox
        self._spare: Spare | None = None

    def start(self, spec: Spec, scratch: Path, wheels: Sequence[str], watch: Callable[[], None]) -> Scorer:
        """Fetch a detector's files and start its process. The caller removes `scratch` once the scorer is closed."""
        confinement = self._confinement()
        spare = self._take_spare() if spec.runs_pretrained else None
        try:
            workspace = stage(
                spec, spare.folder if spare else Path(tempfile.mkdtemp(dir=scratch)), wheels=wheels, watch=watch
            )
            cache.trim(settings.MODEL_CACHE_BYTES)
            scorer = Scorer(spec, workspace, confinement, watch, spare)
        except BaseException:
            if spare:
                spare.close()
            raise
        if spare:
            workspace.holds.callback(spare.close)
        if confinement.gpus:  # its cores have little to do meanwhile. On a CPU worker, this would slow the run
            self.prepare_spare()
        return scorer

    def prepare_spare(self) -> None:
        """Have a process waiting, with torch imported, for the next model."""
        if self._spare and not self._spare.is_alive:  # it is the first to go when the host is short of memory
            self._spare.close()
            self._spare = None
        if self._spare or not settings.SPARE_SANDBOX:
            return
        try:
            self.spares_folder.mkdir(parents=True, exist_ok=True)
            self._spare = Spare(Path(tempfile.mkdtemp(dir=self.spares_folder)), self._confinement())
        except (OSError, Failure) as error:  # the next run will meet it too, and report it
            logger.warning("No spare sandbox could be started: %s", error)

    def close(self) -> None:
        if spare := self._take_spare():
            spare.close()
        shutil.rmtree(self.spares_folder, ignore_errors=True)

    def _take_spare(self) -> Spare | None:
        spare, self._spare = self._spare, None
        return spare

    def _confinement(self) -> Confinement:
        return Confinement(
            "sandbox" if self.has_sandbox else "plain", Limits(**settings.DETECTOR_LIMITS), (settings.HOME,)
        )
