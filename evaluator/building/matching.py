"""Giving both classes the same distribution of lengths, by trimming at sentence ends rather than by discarding."""

import heapq
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from evaluator.building.cleaning import MIN_WORDS
from evaluator.building.rows import HUMAN, MACHINE, Row
from evaluator.data.prose import sentence_ends

# Lengths in one band differ by at most this factor.
BAND_RATIO = 1.15
MAX_LENGTH_GAP = 0.04
# How far a domain's ratio of machine to human texts may be from the usual one, tried in turn.
LEEWAYS = (math.inf, 3, 2, 1.5, 1.25, 1)


def match_lengths(rows: Sequence[Row]) -> list[Row]:
    """The rows kept, some of them shorter. Each is used once at most, and ties go to the earlier row."""
    splits = defaultdict[str, defaultdict[str, list[Row]]](lambda: defaultdict(list))
    for row in rows:
        splits[row.split][row.domain].append(row)
    cells = ([cell for cell in map(_match_cell, domains.values()) if cell] for domains in splits.values())
    return [row for matched in cells if matched for row in _even_out(matched)]


def _band(words: int) -> int:
    return int(math.log(words, BAND_RATIO))


def _even_out(cells: list[list[Row]]) -> list[Row]:
    """Thin domains whose mix of classes is unusual, no more than it takes for length to say nothing of the label.

    Matching each domain is not enough: if a domain of long texts has more machine texts per human one than a domain
    of short texts, then across the two, long means machine.
    """
    sides = [[[row for row in cell if row.label == label] for label in (HUMAN, MACHINE)] for cell in cells]
    usual = statistics.median_low(len(machine) / len(human) for human, machine in sides for _ in human)
    for leeway in LEEWAYS:
        kept = [
            row
            for human, machine in sides
            for row in (*_thin(human, len(machine) / usual * leeway), *_thin(machine, len(human) * usual * leeway))
        ]
        if _length_gap(kept) <= MAX_LENGTH_GAP:
            break
    return kept


def _thin(rows: list[Row], most: float) -> list[Row]:
    """Evenly spaced rows. They come in order of length, so the distribution of lengths is kept."""
    count = max(1, round(min(most, len(rows))))
    return [rows[(2 * index + 1) * len(rows) // (2 * count)] for index in range(count)]


def _length_gap(rows: list[Row]) -> float:
    """The share of one class that would have to change band for the two to have the same distribution."""
    sizes, gaps = Counter(row.label for row in rows), defaultdict[int, float](float)
    for row in rows:
        gaps[_band(row.text.count(" ") + 1)] += (1 if row.label == MACHINE else -1) / sizes[row.label]
    return sum(map(abs, gaps.values())) / 2


def _cuts(text: str) -> dict[int, int]:
    """For each band of word counts that a cleaned text can be cut to, where to cut it."""
    cuts, words, start = {}, 1, 0
    for end in [*sentence_ends(text), len(text)]:
        words, start = words + text.count(" ", start, end), end
        if words >= MIN_WORDS:
            cuts[_band(words)] = end
    return cuts


def _match_cell(rows: list[Row]) -> list[Row]:
    """Fill the bands from the longest down, each with both classes in the cell's own proportion.

    A text left out of one band can still be cut to a shorter one, so those with the fewest chances left go first.
    """
    sizes = Counter(row.label for row in rows)
    if len(sizes) < 2:
        return []
    cuts = [_cuts(row.text) for row in rows]
    bands = defaultdict(list)
    for index, options in enumerate(cuts):
        for chances, band in enumerate(options):
            bands[band].append((chances, index))
    kinds = _Kinds(rows)
    kept: dict[int, Row] = {}
    scarce, common = sorted((HUMAN, MACHINE), key=lambda label: sizes[label])
    ratio, owed = sizes[common] / sizes[scarce], 0.0
    for band in sorted(bands, reverse=True):
        free = [index for _, index in sorted(bands[band]) if index not in kept]
        sides = {label: [index for index in free if rows[index].label == label] for label in sizes}
        few = min(len(sides[scarce]), int((len(sides[common]) + 0.5 - owed) / ratio))
        many = min(len(sides[common]), round(owed + few * ratio)) if few else 0
        owed += few * ratio - many
        for index in [*kinds.take(sides[scarce], few), *kinds.take(sides[common], many)]:
            kept[index] = replace(rows[index], text=rows[index].text[: cuts[index][band]])
    return list(kept.values())


class _Kinds:
    """Shares each band among the generators and attacks, so that each one's slice is matched as well as the whole."""

    def __init__(self, rows: list[Row]) -> None:
        self.kind = [(row.label, row.generator, row.attack) for row in rows]
        self.sizes = Counter(self.kind)
        self.taken: Counter[tuple[int, str, str]] = Counter()

    def take(self, candidates: list[int], count: int) -> list[int]:
        turn, queue = self.taken.copy(), []
        for index in candidates:
            turn[kind := self.kind[index]] += 1
            queue.append((turn[kind] / self.sizes[kind], index))
        chosen = [index for _, index in heapq.nsmallest(count, queue)]
        self.taken.update(self.kind[index] for index in chosen)
        return chosen
