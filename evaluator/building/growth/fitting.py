"""Giving new texts the lengths of a suite's earlier ones, which can no longer be cut to meet them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from evaluator.building.matching import band, cut_points, match_lengths
from evaluator.building.rows import MACHINE, Corpus, Row, with_both_classes
from evaluator.release.slices import MIN_GROUPS

# The share of the earlier lengths that new texts may fail to reach, tried in turn until enough of them are kept. A
# share of s gives length alone an AUROC of about 0.5 + s / 2.
SHORTFALLS, ENOUGH_KEPT = (0.04, 0.08, 0.12), 0.7
# The numbers of texts tried, as shares of those on offer.
STEPS = 40
# How far apart the classes' lengths may drift as a suite grows, as a total variation distance. The audit allows about
# this much. Beyond it, a domain's ratio of classes is held to within so many times the suite's, tried in turn.
MAX_GAP, RATIO_TOLERANCES = 0.08, (8, 5, 3, 2, 1.5, 1.25, 1)
# Thinning leaves a new generator this many hidden texts in each domain: enough for a slice, with the reserve's share.
MIN_THINNED = 2 * MIN_GROUPS


def fit_lengths(corpus: Corpus, earlier: Sequence[Row]) -> None:
    """Cut and thin a suite's new rows, so that length still says nothing of the label.

    Where a domain gains both classes, they are matched with each other. Where it gains one, each generator and attack
    is fitted to the earlier texts of the other class.
    """
    targets = defaultdict[tuple[str, int], Counter[int]](Counter)
    for row in earlier:
        targets[_cell(row), 1 - row.label][band(row.text)] += 1
    both = with_both_classes(corpus.rows, _cell)
    has_both = set(map(_cell, both))
    strata = defaultdict(list)
    for row in corpus.rows:
        if _cell(row) not in has_both and (_cell(row), row.label) in targets:
            strata[_cell(row), row.label, row.generator, row.attack].append(row)
    alone = [row for rows in strata.values() for row in rows]
    corpus.keep(both + alone, "other class missing from its domain or language")
    fitted = [row for (cell, label, _, _), rows in strata.items() for row in _fit(rows, targets[cell, label])]
    corpus.keep(match_lengths(both) + fitted, "no match in length")
    if earlier:
        corpus.keep(_thinned(corpus.rows, earlier), "thinned to keep the suite's lengths matched")


def _thinned(new: list[Row], earlier: Sequence[Row]) -> list[Row]:
    """Thin the new rows of domains whose ratio of classes they make unusual, just until lengths match again.

    If a domain of long texts gains many machine texts, then across the suite, long comes to mean machine.
    """
    old_bands = Counter((row.label, band(row.text)) for row in earlier)
    bands = {id(row): band(row.text) for row in new}
    allowed = max(MAX_GAP, _gap(old_bands))
    old_sizes = Counter((_cell(row), row.label) for row in earlier)
    sizes = old_sizes + Counter((_cell(row), row.label) for row in new)
    old_classes = Counter(row.label for row in earlier)
    strata = defaultdict(list)
    for row in sorted(new, key=lambda row: bands[id(row)]):
        strata[_cell(row), row.label, row.generator, row.attack].append(row)
    kept = new
    for tolerance in RATIO_TOLERANCES:
        if _gap(old_bands + Counter((row.label, bands[id(row)]) for row in kept)) <= allowed:
            break
        kept = []
        for (cell, label, _, _), rows in strata.items():
            most = sizes[cell, 1 - label] * old_classes[label] / old_classes[1 - label] * tolerance
            share = (most - old_sizes[cell, label]) / (sizes[cell, label] - old_sizes[cell, label])
            least = MIN_THINNED if rows[0].split == "test" else 1
            count = min(len(rows), max(least, round(share * len(rows))))
            kept += [rows[(2 * index + 1) * len(rows) // (2 * count)] for index in range(count)]
    return kept


def _gap(bands: Counter[tuple[int, int]]) -> float:
    """Return the total variation distance between the classes, from the count of each label in each band."""
    sizes: Counter[int] = Counter()
    for (label, _), count in bands.items():
        sizes[label] += count
    gaps = defaultdict[int, float](float)
    for (label, number), count in bands.items():
        gaps[number] += (count if label == MACHINE else -count) / sizes[label]
    return sum(map(abs, gaps.values())) / 2


def _cell(row: Row) -> str:
    """Name the set of rows within which lengths are matched. The reserve was matched as part of the test split."""
    split = row.split if row.split in ("train", "dev") else "test"
    return f"{split}\n{row.language}\n{row.domain}"


def _fit(rows: list[Row], target: Counter[int]) -> list[Row]:
    """Return as many of the rows as can be cut to the `target`, which counts texts in each band of lengths."""
    cuts = [cut_points(row) for row in rows]
    candidates = defaultdict(list)
    # Those with the fewest shorter bands go first, since the others can still serve later.
    for _, index, number in sorted(
        (rank, i, number) for i, bands in enumerate(cuts) for rank, number in enumerate(bands)
    ):
        candidates[number].append(index)
    counts = sorted({-(-len(rows) * step // STEPS) for step in range(1, STEPS + 1)})
    attempts = [(count, _fill(candidates, target, count)) for count in counts]
    for shortfall in SHORTFALLS:
        close = [bands for count, bands in attempts if len(bands) >= (1 - shortfall) * count]
        best = max(close, key=len, default={})
        if len(best) >= ENOUGH_KEPT * len(rows):
            break
    return [replace(rows[index], text=rows[index].text[: cuts[index][number]]) for index, number in best.items()]


def _fill(candidates: dict[int, list[int]], target: Counter[int], count: int) -> dict[int, int]:
    """Share `count` places among the bands as the target does, and fill them from the longest down.

    Returns the band of each row that got a place. Sentence ends are too far apart to hit every band, so a place that
    none fills goes to a neighbouring band.
    """
    chosen: dict[int, int] = {}

    def take(number: int, places: int) -> int:
        free = [index for index in candidates.get(number, []) if index not in chosen][:places]
        chosen.update(dict.fromkeys(free, number))
        return places - len(free)

    seen = given = 0
    for number in sorted(target, reverse=True):
        seen += target[number]
        places = round(count * seen / target.total()) - given
        given += places
        take(number - 1, take(number + 1, take(number, places)))
    return chosen
