"""The one message that carries anything: a text to try, on its way to a worker."""

from leaderboard.queue import broker
from leaderboard.queue.models import Queue

TRIAL_TASK = "detectboard.trial"


def send_trial(pk: str, encrypted: str, seconds: float) -> bool:
    """Send a trial's text, and return whether the broker took it. It is the only copy, and stays out of the logs."""
    return broker.send(TRIAL_TASK, Queue.TRIALS.value, args=[pk, encrypted], argsrepr="(a trial)", expires=seconds)
