"""Taking one step of a study on a worker."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import F

from evaluator.errors import Failure, InputError
from leaderboard.leasing import MOST_SETBACKS, NO_LEASE, Lease, LeaseLostError
from leaderboard.releases import files
from leaderboard.releases.models import Edition
from leaderboard.studies.models import Study

logger = logging.getLogger(__name__)


class StudyLease(Lease[Study]):
    longest_seconds = 2 * 86400  # an encoder trains slowly on a CPU
    turn_seconds = 5  # long enough for an idle worker to have taken the run instead

    @property
    def may_be_interrupted(self) -> bool:
        return True

    def give_way(self) -> None:
        self.give_back()


def claim(worker: str) -> StudyLease | None:
    return StudyLease.take_first(Study.waiting().order_by("-pk"), worker)


def take_back_expired_leases() -> None:
    Study.expired().update(**NO_LEASE, setbacks=F("setbacks") + 1)


def take_step(lease: StudyLease, scratch: Path, watch: Callable[[], None]) -> None:
    """The study then waits again, so that any run that has come in goes first."""
    study = lease.work
    for step in study.steps_left[:1]:
        stopped = {"failed": "Its worker kept stopping."}
        study.found[step] = stopped if study.setbacks >= MOST_SETBACKS else _outcome(study, step, scratch, watch)
    with transaction.atomic():
        lease.report(**NO_LEASE, found=study.found, setbacks=0, done=not study.steps_left)
        Edition.renew()


def _outcome(study: Study, step: str, scratch: Path, watch: Callable[[], None]) -> dict[str, Any]:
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
