"""Taking one step of a study on a worker."""

import logging
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from evaluator.errors import Failure, InputError
from leaderboard.queue.handlers import LeaseHandler
from leaderboard.queue.leases import Lease, LeaseLostError
from leaderboard.queue.models import NO_LEASE
from leaderboard.releases import files
from leaderboard.studies.models import Study

logger = logging.getLogger(__name__)


class StudyLease(Lease[Study]):
    max_silence_seconds = 2 * 86400  # an encoder trains slowly on a CPU
    turn_seconds = 5  # long enough for an idle worker to have taken the run instead

    @property
    def may_be_interrupted(self) -> bool:
        return True

    def give_way(self) -> None:
        self.give_back()


class StudyHandler(LeaseHandler[StudyLease]):
    model = Study

    def claim(self) -> StudyLease | None:
        return StudyLease.take_first(Study.waiting().order_by("-pk"), self.worker.name)

    def handle(self, lease: StudyLease) -> None:
        """Take one step. The study then waits again, so that any run that has come in goes first."""
        study = lease.work
        if study.steps_left:
            step = study.steps_left[0]
            study.outcomes[step] = _outcome(study, step, self.worker.folder, self.watch)
        lease.report(**NO_LEASE, **_after_step(study))

    @classmethod
    def given_up(cls, work: Study) -> Mapping[str, object]:
        """Fail the step, and go on to the next."""
        if work.steps_left:
            work.outcomes[work.steps_left[0]] = {"failed": "Its worker kept stopping."}
        return _after_step(work)


def _after_step(study: Study) -> Mapping[str, object]:
    return {"outcomes": study.outcomes, "retries": 0, "done": not study.steps_left}


def _outcome(study: Study, step: str, scratch: Path, watch: Callable[[], None]) -> Mapping[str, object]:
    from evaluator.studies.generalisation import Generalisation  # with scikit-learn, which only workers need

    scratch.mkdir(parents=True)
    try:
        return Generalisation(files.fetch(study.release), scratch, watch).do(step)
    except LeaseLostError:
        raise
    except Exception as error:
        if isinstance(error, InputError):
            return {"failed": str(error)}
        logger.warning("Step %s of %s failed", step, study, exc_info=not isinstance(error, Failure))
        # A failure's detail may quote hidden text.
        return {"failed": f"{error.reason.title}." if isinstance(error, Failure) else "The platform failed."}
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
