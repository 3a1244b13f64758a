"""What holds for the whole table of a run's life."""

import pytest

from leaderboard.submissions.models import UNFINISHED, Run, State
from leaderboard.workflows.runs import lifecycle
from leaderboard.workflows.runs.transitions import TRANSITIONS, Event
from tests.support.code import NOISE


def test_every_state_is_reached_and_every_unfinished_one_has_a_time_limit_and_a_way_out():
    assert set(TRANSITIONS) == set(Event)
    assert {transition.target for transition in TRANSITIONS.values()} == set(State)
    for transition in TRANSITIONS.values():
        assert (transition.time_limit is not None) == (transition.target in UNFINISHED)
    assert set(TRANSITIONS[Event.FAILED].sources) == set(UNFINISHED)


@pytest.mark.parametrize("ending", [State.RANKED, State.FAILED, State.CANCELLED])
def test_nothing_moves_a_run_that_has_ended(submit_code, ending):
    run = submit_code(f"def score(texts): return {NOISE}")
    Run.objects.update(state=ending)
    with lifecycle.locked(run.pk) as run:
        assert not any(lifecycle.apply(run, event) for event in Event)
    assert (Run.objects.get().state, run.jobs.count()) == (ending, 1)
