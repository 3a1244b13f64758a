"""The graphs of an entry's page, and the same overlaid for a comparison."""

from collections.abc import Sequence

from evaluator.data.facets import MIXED_ATTACKS
from evaluator.reporting.curves import Curves
from leaderboard.results.slices import SliceResult, SuiteResult
from leaderboard.results.weaknesses import rewrites
from leaderboard.web.charts.graphs import (
    DIAGONAL,
    Axis,
    Graph,
    Series,
    Style,
    graph,
    linear_axis,
    percent_axis,
    unit_axis,
)

FLAGGED, CAUGHT = "Human texts flagged", "Machine texts caught"
LOG_FLAGGED = Axis(FLAGGED, [(0.001, "0.1%"), (0.01, "1%"), (0.1, "10%"), (1, "100%")], low=0.001, high=1, log=True)


def trade_offs(named: Sequence[tuple[str, Curves]]) -> list[Graph]:
    """Draw the ROC, precision and calibration curves of some named runs, a line for each."""

    def lines(key: str, style: Style = "line") -> list[Series]:
        return [Series(name, curves.get(key, []), tone, style) for tone, (name, curves) in enumerate(named)]

    if not any("roc" in curves for _, curves in named):
        return []
    chance = DIAGONAL._replace(points=[(10 ** (step / 5 - 3),) * 2 for step in range(16)])
    return [
        graph(
            "ROC",
            "Nearer the top left is better.",
            percent_axis(FLAGGED),
            percent_axis(CAUGHT),
            [DIAGONAL, *lines("roc")],
        ),
        graph(
            "ROC where false alarms are rare",
            "The same curve, with the false alarms on a log scale.",
            LOG_FLAGGED,
            percent_axis(CAUGHT),
            [chance, *lines("roc")],
        ),
        graph(
            "Precision and recall",
            "How often a flag is right, if half of all texts are machine-written.",
            percent_axis(CAUGHT),
            percent_axis("Flags that are right"),
            [DIAGONAL._replace(points=[(0, 0.5), (1, 0.5)]), *lines("precision")],
        ),
        graph(
            "Calibration",
            "On the dotted line, its probabilities mean what they say.",
            unit_axis("Probability that it gives"),
            percent_axis("Texts that are machine-written"),
            [DIAGONAL._replace(name="Perfectly calibrated"), *lines("calibration", "marked")],
        ),
    ]


def distribution(curves: Curves) -> list[Graph]:
    """Draw the histogram of each class's probabilities, or nothing if the slice has none."""
    tones = {name: tone for tone, name in enumerate(("human", "machine")) if name in curves}
    if not tones:
        return []
    tallest = max(share for name in tones for _, share in curves[name])
    top = next(limit for limit in (0.1, 0.2, 0.4, 0.6, 0.8, 1) if tallest <= limit)
    series = []
    for name, tone in tones.items():
        half_bin = curves[name][0][0]  # the first bin's middle is half a bin's width
        steps = [(middle + edge, share) for middle, share in curves[name] for edge in (-half_bin, half_bin)]
        series.append(Series(name.title(), steps, tone, style="area"))
    x = unit_axis("Probability that it gives")
    y = Axis("Share of the class", [(tick, f"{tick:.0%}") for tick in (0, top / 2, top)], low=0, high=top)
    return [graph("Scores", "The less the two overlap, the better.", x, y, series)]


def degradation(suites: list[SuiteResult]) -> list[Graph]:
    """Draw a graph for each suite whose attacks are shares of human text mixed in, or rewrites of its originals."""
    graphs = []
    for suite in suites:
        title = f"{suite.card.title} (unranked)" if suite.whole.is_unranked else suite.card.title
        levels = [result for result in suite.slices if result.facet == "attack"]
        if paired := rewrites(suite):
            graphs.append(_rewriting_graph(title, paired))
        elif suite.whole.machine and levels[1:] and all(level.value in MIXED_ATTACKS for level in levels[1:]):
            graphs.append(_mixing_graph(title, levels))
    return graphs


def _mixing_graph(title: str, levels: list[SliceResult]) -> Graph:
    """Plot the machine texts' mean probability against their share of human text, of which the reference has none."""
    points = []
    for level in levels:
        mean = level.details.get("machine_mean")
        if mean is not None:
            points.append((MIXED_ATTACKS.get(level.value, 0) / 100, mean))
    return graph(
        title,
        "Machine texts whose ending is replaced by human text.",
        percent_axis("Human share"),
        unit_axis("Mean probability"),
        [Series("", points, style="marked")],
    )


def _rewriting_graph(title: str, attacks: list[SliceResult]) -> Graph:
    """Plot the AUROC on each attack's texts against that on their own originals."""
    pairs = [attack.details["paired"] for attack in attacks]
    points = [(pair["before"]["auroc"], pair["after"]["auroc"]) for pair in pairs]
    axis = linear_axis("AUROC before", (value for point in points for value in point), within=(0, 1))
    return graph(
        title,
        "The same machine texts, before and after rewriting. Below the dotted line, they became harder to detect.",
        axis,
        axis._replace(label="AUROC after"),
        [
            DIAGONAL._replace(name="No change"),
            Series("", points, style="dots", labels=[attack.label for attack in attacks]),
        ],
    )
