"""The graphs of an entry's page, and the same overlaid for a comparison."""

import re
from collections.abc import Sequence
from typing import Any

from evaluator.data.facets import MIXED_ATTACKS
from leaderboard.web.charts.graphs import DIAGONAL, Axis, Series, graph, shares, unit

Curves = dict[str, list[list[float]]]

FLAGGED, CAUGHT = "Human texts flagged", "Machine texts caught"
LOG_FLAGGED = Axis(FLAGGED, [(0.001, "0.1%"), (0.01, "1%"), (0.1, "10%"), (1, "100%")], 0.001, 1, log=True)


def trade_offs(named: Sequence[tuple[str, Curves]]) -> list[dict[str, Any]]:
    def lines(key: str, style: str = "line") -> list[Series]:
        return [Series(name, curves.get(key, []), tone, style) for tone, (name, curves) in enumerate(named)]

    if not any("roc" in curves for _, curves in named):
        return []
    chance = DIAGONAL._replace(points=[(10 ** (step / 5 - 3),) * 2 for step in range(16)])
    return [
        graph(
            "ROC",
            "Nearer the top left is better. The dotted line is guessing.",
            shares(FLAGGED),
            shares(CAUGHT),
            [DIAGONAL, *lines("roc")],
        ),
        graph(
            "ROC where false alarms are rare",
            "The same curve, with the false alarms on a log scale.",
            LOG_FLAGGED,
            shares(CAUGHT),
            [chance, *lines("roc")],
        ),
        graph(
            "Precision and recall",
            "How often a flag is right, if half of all texts are machine-written.",
            shares(CAUGHT),
            shares("Flags that are right"),
            [DIAGONAL._replace(points=[(0, 0.5), (1, 0.5)]), *lines("precision")],
        ),
        graph(
            "Calibration",
            "On the dotted line, its probabilities mean what they say.",
            unit("Probability that it gives"),
            shares("Texts that are machine-written"),
            [DIAGONAL, *lines("calibration", "marked")],
        ),
    ]


def distribution(curves: Curves) -> list[dict[str, Any]]:
    sides = [(side, tone) for tone, side in enumerate(("human", "machine")) if side in curves]
    if not sides:
        return []
    top = next(t for t in (0.1, 0.2, 0.4, 0.6, 0.8, 1) if all(y <= t for side, _ in sides for _, y in curves[side]))
    half = curves[sides[0][0]][0][0]  # the first bin's middle is half a bin's width
    series = [
        Series(side.title(), [(x + edge, y) for x, y in curves[side] for edge in (-half, half)], tone, "area")
        for side, tone in sides
    ]
    height = Axis("Share of the class", [(top * n / 2, f"{top * n / 2:.0%}") for n in range(3)], 0, top)
    return [graph("Scores", "The less the two overlap, the better.", unit("Probability that it gives"), height, series)]


def degradation(suites: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A curve for each suite whose attacks are levels of rewriting, or shares of human text mixed in."""
    drawn = []
    for suite in suites:
        levels = [part for part in suite["slices"] if part["facet"] == "attack" and part["details"]]
        if len(levels) < 2:
            continue
        if all(part["value"] in MIXED_ATTACKS for part in levels[1:]):
            points = [(_mixed(part["value"]), part["details"]["machine_mean"]) for part in levels]
            note = "Machine texts whose ending is replaced by human text."
            drawn.append(
                graph(
                    suite["title"],
                    note,
                    shares("Human share"),
                    unit("Mean probability"),
                    [Series("", points, 0, "marked")],
                )
            )
        elif suite["ranked"] and len(levels) <= 6:
            steps = Axis(
                "Rewriting", [(n, part["value"][:9]) for n, part in enumerate(levels)], -0.4, len(levels) - 0.6
            )
            aurocs = [(n, part["metrics"]["auroc"]["value"]) for n, part in enumerate(levels)]
            caught = [(n, at["caught"]["value"]) for n, part in enumerate(levels) if (at := part["details"]["dev"])]
            style = "marked" if all(re.fullmatch(r"L\d", part["value"]) for part in levels) else "dots"  # if in order
            series = [Series("AUROC", aurocs, 0, style), Series("Share caught", caught, 1, style)]
            drawn.append(
                graph(
                    suite["title"],
                    "The same machine texts, before and after rewriting.",
                    steps,
                    unit("AUROC, or share"),
                    series,
                )
            )
    return drawn


def _mixed(value: str) -> float:
    share = value.partition("%")[0]
    return int(share) / 100 if share.isdecimal() else 0
