"""What a comparison shows, in plain words."""

from evaluator.data.wording import number_of
from evaluator.metrics.accusations import Count
from evaluator.reporting.flagging import rule_of
from evaluator.reporting.results import Comparison, DetectorResult, Flagged, figure_of, metric_named


def headline(comparison: Comparison) -> str:
    """Return the one thing that a reader should take away."""
    detectors = comparison["detectors"]
    if withheld := detectors[0]["no_verdict"]:
        return withheld
    if detectors[0]["rank"] is not None and comparison["human"] and comparison["machine"]:
        return _leader(comparison) if len(detectors) > 1 else _separation(detectors[0], comparison)
    counts = [(count, each["name"]) for each in detectors if (count := _own_class_count(each, comparison))]
    if not counts:
        return "Nothing is flagged without a threshold, and these texts give no figure to rank by."
    counts.sort(key=lambda pair: pair[0]["count"])
    (fewest, of_fewest), (most, of_most) = counts[0], counts[-1]
    verb, kind = ("would falsely accuse", "human text") if comparison["human"] else ("catches", "machine text")
    sentence = f"{of_fewest} {verb} {fewest['count']:,} of {number_of(fewest['of'], kind)}"
    return f"{sentence}." if len(counts) == 1 else f"{sentence}, and {of_most} {most['count']:,}."


def findings(detector: DetectorResult) -> list[str]:
    """Return sentences on whom a detector accuses, how sure that is, and where it would be safe."""
    if detector["no_verdict"]:
        return [detector["no_verdict"]]
    sentences = [_at_its_threshold(detector), _worst_slice(detector), _innocence(detector), _safety(detector)]
    return list(filter(None, sentences))


def percent(share: float) -> str:
    """Write a share so that a small one is not taken for none, nor a large one for all.

    >>> [percent(share) for share in (0, 0.00004, 0.0123, 0.466, 0.9999, 1)]
    ['0%', '0.004%', '1.2%', '46.6%', '99.99%', '100%']
    """
    decimals = 1
    while 0 < share < 1 and round(100 * share, decimals) in (0, 100) and decimals < 6:
        decimals += 1
    return f"{round(100 * share, decimals):g}%"


def _leader(comparison: Comparison) -> str:
    metric = metric_named(comparison["metric"])
    first, *others = (each for each in comparison["detectors"] if each["rank"] is not None)
    figure = figure_of(first, metric)
    assert figure is not None
    opening = f"{first['name']} has the best {metric.label}, {figure['value']:.3f}"
    if not others or not first["rank_range"]:
        return f"{opening}."
    if first["rank_range"][1] == 1:
        return f"{opening}, and is clearly ahead of {others[0]['name'] if len(others) == 1 else 'all the others'}."
    rivals = [each["name"] for each in others if each["rank_range"] and each["rank_range"][0] == 1]
    return f"{opening}, but these texts cannot tell it apart from {' or '.join(rivals or [others[0]['name']])}."


def _separation(detector: DetectorResult, comparison: Comparison) -> str:
    auroc = detector["metrics"]["auroc"]
    assert auroc is not None
    sentence = f"{detector['name']} scores a machine text above a human one {percent(auroc['value'])} of the time"
    if auroc["low"] is not None and auroc["high"] is not None and auroc["low"] <= 0.5 <= auroc["high"]:
        sentence += ", which these texts cannot tell from guessing"
    if count := _own_class_count(detector, comparison):
        sentence += f". It would falsely accuse {count['count']:,} of {number_of(count['of'], 'human text')}"
    return f"{sentence}."


def _own_class_count(detector: DetectorResult, comparison: Comparison) -> Count | None:
    """Return how many human texts it flags or, with none, how many machine texts."""
    flagged = None if detector["no_verdict"] else detector["flagged"]
    return flagged["human" if comparison["human"] else "machine"] if flagged else None


def _share(count: Count) -> str:
    share = percent(count["count"] / count["of"])
    if count["low"] is None or count["high"] is None:
        return share
    return f"{share}; on texts like these, between {percent(count['low'])} and {percent(count['high'])}"


def _outcome(flagged: Flagged) -> str:
    parts = []
    if human := flagged["human"]:
        parts.append(f"flags {human['count']:,} of {number_of(human['of'], 'human text')} ({_share(human)})")
    if machine := flagged["machine"]:
        share = percent(machine["count"] / machine["of"])
        parts.append(f"catches {machine['count']:,} of {number_of(machine['of'], 'machine text')} ({share})")
    return " and ".join(parts)


def _at_its_threshold(detector: DetectorResult) -> str:
    flagged = detector["flagged"]
    return f"At {detector['rule']}, {detector['name']} {_outcome(flagged)}." if flagged else ""


def _worst_slice(detector: DetectorResult) -> str:
    """Name the slice whose share of false accusations is surely the highest, if it is surely above the overall one."""
    overall = detector["flagged"] and detector["flagged"]["human"]
    counts = [
        (count["low"] or 0, count, figures["values"])
        for figures in detector["slices"].values()
        if figures["flagged"] and (count := figures["flagged"]["human"])
    ]
    if not overall or not counts:
        return ""
    low, count, values = max(counts, key=lambda each: each[0])
    if low <= overall["count"] / overall["of"]:
        return ""
    where = " and ".join(f"{column} is {value}" for column, value in values.items())
    return f"Where {where}, it flags {count['count']:,} of {count['of']:,} ({_share(count)})."


def _innocence(detector: DetectorResult) -> str:
    if not (innocent := detector["innocent_share"]):
        return ""
    low, high = innocent["low"], innocent["high"]
    interval = "" if low is None or high is None else f" (between {percent(low)} and {percent(high)})"
    return (
        f"If {percent(innocent['cheating_rate'])} of the texts handed in were a machine's, "
        f"{percent(innocent['value'])} of those accused would be innocent{interval}."
    )


def _safety(detector: DetectorResult) -> str:
    if not (safe := detector["safe_threshold"]):
        return ""
    aim = f"false accusations under {percent(safe['max_fpr'])} with 95% confidence"
    if safe["more_texts"]:
        return (
            f"Finding a threshold that keeps {aim} takes at least {number_of(safe['more_texts'], 'more human text')}."
        )
    if not (flagged := safe["flagged"]):
        return f"No threshold keeps {aim}, because too many human texts get its highest score."
    is_raw = detector["scale"] == "raw"
    rule = rule_of(flagged["threshold"], is_raw=is_raw, higher_is_machine=detector["higher_is_machine"])
    return f"To keep {aim}, flag only {rule}. That {_outcome(flagged)}."
