"""What a kind of work must provide to be run by the queue."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from leaderboard.queue.leases import Lease, LeaseLostError
from leaderboard.queue.models import NO_LEASE, Leasable, Worker
from leaderboard.queue.retries import AFTER_LOST_WORKER, retry
from leaderboard.queue.turns import Turn, TurnOverError
from leaderboard.queue.worker import QueueWorker

logger = logging.getLogger(__name__)


class Handler(ABC):
    """One kind of work. Each worker has an instance, and the reconciler calls the class's own methods."""

    def __init__(self, worker: QueueWorker) -> None:
        self.worker = worker

    @abstractmethod
    def do_next(self) -> bool:
        """Do one piece of work, and return whether there was any."""

    def wants_worker(self, busy_with: object) -> bool:
        """Return whether work of this kind is waiting that should interrupt the work given."""
        return False

    def release(self) -> None:  # noqa: B027
        """Free whatever is kept from one piece of work to the next."""

    def tidy(self) -> None:  # noqa: B027
        """Remove what finished work has left on this host. The worker has nothing else to do."""

    @classmethod
    @abstractmethod
    def has_work(cls) -> bool:
        """Return whether idle workers should be woken."""

    @classmethod  # noqa: B027
    def recover_lost_work(cls) -> None:
        """Put back the work of workers that have gone silent."""

    @classmethod  # noqa: B027
    def enforce_deadlines(cls) -> None:
        """End the work that has waited too long."""


class LeaseHandler[LeaseT: Lease](Handler):
    """Work that is a row of `model`, which one worker at a time holds a lease on."""

    model: ClassVar[type[Leasable]]

    def __init__(self, worker: QueueWorker) -> None:
        super().__init__(worker)
        self.turn = Turn()

    @abstractmethod
    def claim(self) -> LeaseT | None:
        """Lease the next piece of work, if there is any."""

    @abstractmethod
    def handle(self, lease: LeaseT) -> None:
        """Do the work, and record how it ended. Anything slow must call `watch` every few seconds."""

    def do_next(self) -> bool:
        if lease := self.claim():
            self.attempt(lease)
        return lease is not None

    def attempt(self, lease: LeaseT) -> None:
        """Handle the work. If it is interrupted, leave it for the next worker."""
        logger.debug("Taking %s", lease.work, extra={"worker": self.worker.name, "work": str(lease.work)})
        self.worker.release_handlers(but=self)
        self.worker.lease = lease
        if lease.subject != self.turn.subject:
            self.turn = Turn(lease.subject, lease.turn_seconds)
        try:
            self.handle(lease)
        except TurnOverError:
            self.release()
            lease.give_way()
        except LeaseLostError:
            self.release()
            if self.worker.stopping.is_set():
                lease.give_back()
        finally:
            self.worker.lease = None

    def watch(self) -> None:
        """Raise if the work must stop: its lease is lost, the worker is stopping, or its turn is over."""
        lease = self.worker.lease
        if self.worker.stopping.is_set() or (lease and lease.lost.is_set()):
            raise LeaseLostError
        if lease:
            self.turn.end_if_overdue(lambda: lease.may_be_interrupted and self.worker.is_wanted(lease.subject))

    def release(self) -> None:
        self.turn = Turn()

    @classmethod
    def has_work(cls) -> bool:
        return cls.model.waiting().exists()

    @classmethod
    def recover_lost_work(cls) -> None:
        for work in cls.model.expired():
            Worker.note_loss(work)
            if not retry(work, AFTER_LOST_WORKER):
                Lease(work).held().update(**NO_LEASE, **cls.given_up(work))

    @classmethod
    def given_up(cls, work: Any) -> Mapping[str, object]:
        """Return the fields to set on work that has lost its worker too often."""
        return {"done": True}
