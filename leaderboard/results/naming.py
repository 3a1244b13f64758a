"""Names that tell entries apart, wherever several are shown together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from leaderboard.results.versions import Attempts
from leaderboard.submissions.models import Run


class Identity(NamedTuple):
    """What an entry can be told apart by. `holder` is its team, or else its owner, and a baseline has none."""

    run: int
    name: str
    holder: str | None
    version: int


def distinct_names(identities: Iterable[Identity]) -> dict[int, str]:
    """Return a name for each run. Where several share one, add their owner, their version, or both, as needed.

    >>> distinct_names([Identity(1, "Length", None, 1), Identity(2, "length", "ann", 1), Identity(3, "Other", "bo", 4)])
    {1: 'Length (baseline)', 2: 'length (ann)', 3: 'Other'}
    >>> distinct_names([Identity(1, "Length", "ann", 1), Identity(2, "Length", "ann", 2)])
    {1: 'Length (version 1)', 2: 'Length (version 2)'}
    """
    by_name = defaultdict[str, list[Identity]](list)
    for identity in identities:
        by_name[identity.name.casefold()].append(identity)
    names = {}
    for namesakes in by_name.values():
        versions_held = Counter(each.holder for each in namesakes)
        for each in namesakes:
            parts = []
            if len(versions_held) > 1:
                parts.append(each.holder or "baseline")
            if versions_held[each.holder] > 1:
                parts.append(f"version {each.version}")
            names[each.run] = f"{each.name} ({', '.join(parts)})" if parts else each.name
    # A team may be called what a user is, and a submitter may type a name that another was given here.
    uses = Counter(name.casefold() for name in names.values())
    return {run: f"{name} (entry {run})" if uses[name.casefold()] > 1 else name for run, name in names.items()}


def names_of(runs: Sequence[Run]) -> dict[int, str]:
    """Return distinct names, by id, for ranked runs of one release. A board's entries already have a `label`."""
    if not runs:
        return {}
    attempts = Attempts(runs[0].release)
    rows = Run.objects.filter(pk__in=[run.pk for run in runs]).values_list(
        "pk", "submission__name", "submission__team__name", "submission__owner__username"
    )
    return distinct_names(Identity(run, name, team or owner, attempts.version(run)) for run, name, team, owner in rows)
