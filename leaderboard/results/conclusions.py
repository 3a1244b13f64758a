"""Who leads, and how surely, in one sentence."""

from collections.abc import Mapping, Sequence

from evaluator.metrics.bootstrap import verdict
from evaluator.metrics.names import HIDDEN_DECIMALS, OVERALL, Metric
from leaderboard.results.accusations import EntryRates, columns_of, first_of
from leaderboard.results.comparison import stored_estimate
from leaderboard.results.models import Result
from leaderboard.results.roster import Entry

MAX_NAMED = 3


def conclusion(
    leaders: Sequence[str], measure: str, *, ahead_of: Sequence[str] = (), close_to: Sequence[str] = ()
) -> str:
    """Word a lead in some `measure`. Several `leaders` are tied, and the others come best first.

    >>> conclusion(["A"], "AUROC (0.950)", ahead_of=["B", "C"])
    'A leads on AUROC (0.950), clearly ahead of B and C.'
    >>> conclusion(["A"], "EER", ahead_of=["C"], close_to=["B"])
    'A leads on EER, clearly ahead of C, but these texts cannot tell it apart from B.'
    >>> conclusion(["A", "B", "C", "D"], "EER")
    'A and 3 others tie for the lead on EER.'
    """
    is_tie = len(leaders) > 1
    sentence = f"{_listed(leaders, 'and')} {'tie for the lead' if is_tie else 'leads'} on {measure}"
    if ahead_of:
        sentence += f", clearly ahead of {_listed(ahead_of, 'and')}"
    if close_to:
        sentence += f", but these texts cannot tell {'them' if is_tie else 'it'} apart from {_listed(close_to, 'or')}"
    return f"{sentence}."


def board_conclusion(entries: Sequence[Entry], by: Metric) -> str:
    """Say who leads a board, in agreement with its rank ranges. With no ranks there is nothing to say."""
    leaders = [entry for entry in entries if entry.rank == 1]
    if not leaders:
        return ""
    figure = leaders[0].metrics[by.key]
    assert figure is not None
    measure = f"{by.label} ({figure['value']:.{HIDDEN_DECIMALS}f})"
    names = [entry.label for entry in leaders]
    others = [entry for entry in entries if entry.rank and entry.rank > 1]
    if not others and len(leaders) == 1:
        return f"{names[0]} is the only entry with a rank on {measure}."
    if not leaders[0].rank_range:
        return conclusion(names, measure)
    if all(entry.rank_range == [1, len(leaders)] for entry in leaders):
        return conclusion(names, measure, ahead_of=[entry.label for entry in others])
    could_lead = [entry for entry in others if entry.rank_range and entry.rank_range[0] == 1]
    return conclusion(names, measure, close_to=[entry.label for entry in could_lead])


def paired_conclusion(names: Mapping[int, str], by: Metric, key: str = OVERALL) -> str:
    """Say which of some runs leads on a slice, in agreement with their paired differences. `names` is by run."""
    stored = Result.objects.filter(run__in=names, slice=key).order_by("run_id")
    values, estimates = {}, {}
    for run, metrics, replicates in stored.values_list("run_id", "metrics", "replicates"):
        if figure := metrics[by.key]:
            values[run], estimates[run] = figure["value"], stored_estimate(metrics, replicates)
    if len(values) < 2:
        return ""
    best_first = sorted(values, key=values.__getitem__, reverse=by.higher_is_better)
    best = best_first[0]
    leaders, ahead_of, close_to = [], [], []
    for run in best_first:
        gap = estimates[best].minus(estimates[run]).summary(HIDDEN_DECIMALS)[by.key]
        if values[run] == values[best]:
            leaders.append(names[run])
        elif gap and verdict(gap, higher_is_better=by.higher_is_better) == "better":
            ahead_of.append(names[run])
        else:
            close_to.append(names[run])
    return conclusion(leaders, f"{by.label} ({values[best]:.{HIDDEN_DECIMALS}f})", ahead_of=ahead_of, close_to=close_to)


def accusations_conclusion(rows: Sequence[EntryRates]) -> str:
    """Say who catches the most at a safe rate or, with no machine text to catch, who accuses the most."""
    by = first_of([], columns_of(rows))
    values = {row.entry.id: value for row in rows if (value := row.value(by)) is not None}
    if not values:
        return ""
    least, most = min(values.values()), max(values.values())
    names = [row.entry.label for row in rows if values.get(row.entry.id) == most]
    if by.fpr:
        premise = f"If tuned to flag at most {by.fpr} of human texts"
        if not most:
            return f"{premise}, none catches any machine text."
        sentence = f"{premise}, {_listed(names, 'and')} would catch the most machine texts ({most:.1%})."
        if lower := [value for value in values.values() if value < most]:  # tuned figures have no intervals
            sentence += f" The next would catch {max(lower):.1%}; the gap is not tested."
        return sentence
    if not most:
        return "No human text is flagged."
    sentence = f"{_listed(names, 'and')} wrongly flag{'s' if len(names) == 1 else ''}"
    if least == most:
        return f"{sentence} {most:.1%} of human texts."
    return f"{sentence} the most human texts ({most:.1%}). The fewest that any flags is {least:.1%}."


def _listed(names: Sequence[str], conjunction: str) -> str:
    """List a few names. Of more, give the first and count the rest."""
    if len(names) > MAX_NAMED:
        names = [names[0], f"{len(names) - 1:,} others"]
    *first, last = names
    return f"{', '.join(first)} {conjunction} {last}" if first else last
