"""A run's life, in one table. Every change of a run's state is a row of it."""

from collections.abc import Collection
from datetime import timedelta
from enum import Enum, auto
from typing import NamedTuple

from leaderboard.jobs.models import Stage
from leaderboard.submissions.models import UNFINISHED, State

# How long a run may go without finishing a job, and how long it waits for its submitter.
PATIENCE = timedelta(days=2)
CONFIRM_WITHIN = timedelta(days=7)


class Event(Enum):
    TRAINING_BEGAN = auto()
    CHECK_BEGAN = auto()
    TRAINED = auto()
    CHECK_PASSED = auto()
    LOOKED_INVERTED = auto()
    CONFIRMED = auto()
    PARTLY_SCORED = auto()
    SUBMISSION_SCORED = auto()
    BASELINE_SCORED = auto()
    TESTED = auto()
    RANKED = auto()
    HELD = auto()
    REVEALED = auto()
    HARDWARE_GONE = auto()
    FAILED = auto()
    CANCELLED = auto()


class Transition(NamedTuple):
    """From one of `sources` to `target`, where jobs of `stages` are queued. The run fails after `time_limit` there."""

    sources: Collection[State]
    target: State
    stages: tuple[Stage, ...]
    time_limit: timedelta | None


# fmt: off
TRANSITIONS = {
    # event                             from              to               jobs queued               time limit
    Event.TRAINING_BEGAN:    Transition([State.QUEUED],   State.TRAINING,  (),                       PATIENCE),
    Event.CHECK_BEGAN:       Transition([State.QUEUED],   State.CHECKING,  (),                       PATIENCE),
    Event.TRAINED:           Transition([State.TRAINING], State.CHECKING,  (Stage.CHECK,),           PATIENCE),
    Event.CHECK_PASSED:      Transition([State.CHECKING], State.SCORING,   (Stage.DEV, Stage.SHARD), PATIENCE),
    Event.LOOKED_INVERTED:   Transition([State.CHECKING], State.CONFIRM,   (),                       CONFIRM_WITHIN),
    Event.CONFIRMED:         Transition([State.CONFIRM],  State.SCORING,   (Stage.DEV, Stage.SHARD), PATIENCE),
    Event.PARTLY_SCORED:     Transition([State.SCORING],  State.SCORING,   (),                       PATIENCE),
    Event.SUBMISSION_SCORED: Transition([State.SCORING],  State.SCORING,   (Stage.INTEGRITY,),       PATIENCE),
    Event.BASELINE_SCORED:   Transition([State.SCORING],  State.SCORING,   (Stage.RANK,),            PATIENCE),
    Event.TESTED:            Transition([State.SCORING],  State.SCORING,   (Stage.RANK,),            PATIENCE),
    Event.RANKED:            Transition([State.SCORING],  State.RANKED,    (),                       None),
    Event.HELD:              Transition([State.SCORING],  State.HELD,      (),                       None),
    Event.REVEALED:          Transition([State.HELD],     State.RANKED,    (),                       None),
    Event.HARDWARE_GONE:     Transition([State.SCORING],  State.QUEUED,    (Stage.CHECK,),           PATIENCE),
    Event.FAILED:            Transition(UNFINISHED,       State.FAILED,    (),                       None),
    Event.CANCELLED:         Transition(UNFINISHED,       State.CANCELLED, (),                       None),
}
# fmt: on

# The owner is told when a run reaches one of these, unless nobody is waiting on it.
ANNOUNCED = (State.CONFIRM, State.HELD, State.RANKED, State.FAILED)
