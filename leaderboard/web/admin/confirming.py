"""Saying what will follow from an action on a release, before it is done."""

from collections.abc import Callable
from typing import NamedTuple

from django.template.defaultfilters import pluralize

from leaderboard.releases.models import Release
from leaderboard.studies.models import Study
from leaderboard.submissions.models import UNFINISHED, State
from leaderboard.web.admin.baselines import about
from leaderboard.workflows import baseline_times, carrying, publishing, shared_tasks


class Question(NamedTuple):
    """What an admin is asked. An action that `is_final` cannot be undone."""

    title: str
    consequences: list[str]
    button: str
    is_final: bool


def _publish(draft: Release) -> Question:
    publishing.check_can_publish(draft)
    consequences = ["Its card becomes public, and its public splits can never be hidden in a later release."]
    if draft.is_task:
        opens = f"on {draft.opens_at:%-d %B %Y, %H:%M} UTC" if draft.opens_at else "at once"
        consequences += [
            f"It is announced as a shared task, which opens {opens}. The current release stays as it is.",
            "The first baselines are queued on it, and no other entry.",
        ]
    else:
        consequences += _of_becoming_current(draft)
    consequences.append(f"It can be retired, but never deleted, and the name {draft.name} stays taken.")
    return Question(f"Publish {draft.title}?", consequences, "Yes, publish it", is_final=True)


def _make_current(release: Release) -> Question:
    title = f"Make {release.title} the current release?"
    return Question(title, _of_becoming_current(release), "Yes, make it current", is_final=False)


def _reinstate(release: Release) -> Question:
    consequences = ["Its board is no longer frozen, so its ranks can change.", *_of_becoming_current(release)]
    return Question(f"Reinstate {release.title}?", consequences, "Yes, reinstate it", is_final=False)


def _of_becoming_current(release: Release) -> list[str]:
    current = Release.current()
    instead = f", in place of {current.title}" if current else ""
    missing = carrying.live_entries().exclude(pk__in=release.runs.settled().values("submission"))
    consequences = [f"It becomes the board on the front page{instead}, and new submissions go to it."]
    if entries := missing.exclude(owner=None).count():
        scored = f"{entries} live entr{pluralize(entries, 'y,ies')}"
        consequences.append(f"Workers score {scored} on it. The board fills as they do.")
    if baselines := missing.filter(owner=None):
        times = baseline_times.estimates(release)
        seconds = sum(times[each.builtin].seconds for each in baselines if each.builtin in times)
        duration = f", which takes one worker {about(seconds)}" if seconds else ""
        consequences.append(f"It is given {_counted(len(baselines), 'baseline')}{duration}.")
    return consequences


def _retire(release: Release) -> Question:
    stopped = _counted(release.runs.filter(state__in=UNFINISHED).count(), "unfinished run")
    if release.is_task:
        consequences = [
            f"It stops {stopped}, which will have no result.",
            "Its board is revealed and frozen, and each entrant is told of its final entry.",
        ]
        return Question(f"Finish {release.title} without waiting?", consequences, "Yes, finish it", is_final=True)
    study = " and its study" if Study.objects.filter(release=release, done=False).exists() else ""
    consequences = [f"It stops {stopped}{study}.", "Its board is frozen, and stays at its address."]
    if not release.is_current:
        consequences.append("It is not the current release, so the front page stays as it is.")
    elif successor := publishing.successor_of(release):
        consequences.append(f"{successor.title} becomes the current release, and every live entry is scored on it.")
    else:
        consequences.append("No other release can take over. The front page has no board until you publish one.")
    consequences.append("It can be reinstated later.")
    return Question(f"Retire {release.title}?", consequences, "Yes, retire it", is_final=False)


def _discard(draft: Release) -> Question:
    consequences = ["Its texts and its audit are deleted. To have it back, you must build or upload it again."]
    if runs := draft.runs.exclude(state=State.CANCELLED).count():
        consequences.append(f"So are its {_counted(runs, 'trial run')}, with any baselines that were trained for them.")
    return Question(f"Discard {draft.title}?", consequences, "Yes, discard it", is_final=True)


def _close(task: Release) -> Question:
    awaited = shared_tasks.awaited(task).count()
    when = f"once {_counted(awaited, 'run')} ha{pluralize(awaited, 's,ve')} finished" if awaited else "at once"
    consequences = [
        "It takes no more submissions, and entrants can no longer change their final entries.",
        f"Its board is revealed and frozen {when}.",
    ]
    return Question(f"Close {task.title} now?", consequences, "Yes, close it", is_final=True)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{pluralize(count)}"


# Each action that is asked about, with the states, or a task's phases, in which it can be done.
_QUESTIONS: dict[str, tuple[tuple[str, ...], Callable[[Release], Question]]] = {
    "publish": (("draft",), _publish),
    "discard": (("draft",), _discard),
    "make-current": (("published",), _make_current),
    "reinstate": (("retired",), _reinstate),
    "retire": (("current", "published", "closed"), _retire),
    "close": (("open",), _close),
}


def question_about(action: str, release: Release) -> Question | None:
    """Return what to ask first. There is nothing if the action is harmless, or is about to be refused."""
    if action not in _QUESTIONS:
        return None
    states, ask = _QUESTIONS[action]
    return ask(release) if (release.phase or release.state) in states else None
