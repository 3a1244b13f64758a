"""Giving both classes the same distribution of lengths, by trimming at sentence ends rather than by discarding."""

import heapq
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from evaluator.building.cleaning import MIN_WORDS
from evaluator.building.rows import HUMAN, MACHINE, Row
from evaluator.data.prose import count_words, count_words_before, is_mostly_cjk, sentence_ends, visible

# Lengths in one band differ by at most this factor.
BAND_RATIO = 1.10
# Chinese and Japanese are matched by characters, which a model's longer words would otherwise give away.
CHARACTERS_PER_WORD = 1.8
MAX_LENGTH_GAP = 0.04
# How far a domain's ratio of machine to human texts may be from the usual one, tried in turn.
RATIO_TOLERANCES = (math.inf, 3, 2, 1.5, 1.25, 1)


def match_lengths(rows: Sequence[Row]) -> list[Row]:
    """Return rows whose two classes have the same distribution of lengths in each split, language and domain.

    Some rows are dropped and some are cut shorter. Each is used once at most, and ties go to the earlier row.
    """
    kept = []
    for in_split in _divided(rows, lambda row: row.split):
        languages = []
        for in_language in _divided(in_split, lambda row: row.language):
            domains = map(_match_domain, _divided(in_language, lambda row: row.domain))
            languages.append(_balance(domains))
        kept += _balance(languages)
    return kept


def _divided(rows: Sequence[Row], key: Callable[[Row], str]) -> list[list[Row]]:
    parts = defaultdict(list)
    for row in rows:
        parts[key(row)].append(row)
    return list(parts.values())


def band(text: str) -> int:
    """Return the number of the band of lengths that holds a text."""
    length = len(visible(text)) / CHARACTERS_PER_WORD if is_mostly_cjk(text) else count_words(text)
    return _band_of(length)


def _band_of(words: float) -> int:
    return int(math.log(max(1, words), BAND_RATIO))


def _balance(parts: Iterable[list[Row]]) -> list[Row]:
    """Subsample domains or languages whose ratio of classes is unusual, just until length says nothing of the label.

    Matching each domain is not enough: if a domain of long texts has more machine texts per human one than a domain of
    short texts, then across the two, long means machine.
    """
    domains = list(filter(None, parts))
    if len(domains) < 2:
        return domains[0] if domains else []
    by_class = [[[row for row in domain if row.label == label] for label in (HUMAN, MACHINE)] for domain in domains]
    usual_ratio = statistics.median_low(len(machine) / len(human) for human, machine in by_class for _ in human)
    for tolerance in RATIO_TOLERANCES:
        kept: list[Row] = []
        for human, machine in by_class:
            kept += _subsample(human, len(machine) / usual_ratio * tolerance)
            kept += _subsample(machine, len(human) * usual_ratio * tolerance)
        if _length_gap(kept) <= MAX_LENGTH_GAP:
            break
    return kept


def _subsample(rows: list[Row], max_rows: float) -> list[Row]:
    """Pick evenly spaced rows.

    They come in order of length within each domain, so the distribution of lengths is kept.
    """
    count = max(1, round(min(max_rows, len(rows))))
    return [rows[(2 * index + 1) * len(rows) // (2 * count)] for index in range(count)]


def _length_gap(rows: list[Row]) -> float:
    """Return the total variation distance between the two classes' distributions over bands of length."""
    sizes = Counter(row.label for row in rows)
    gaps = defaultdict[int, float](float)
    for row in rows:
        gaps[band(row.text)] += (1 if row.label == MACHINE else -1) / sizes[row.label]
    return sum(map(abs, gaps.values())) / 2


def cut_points(row: Row) -> dict[int, int]:
    """Return where to cut a cleaned text, for each band of lengths that it can be cut to."""
    cuts = {}
    ends = [*sentence_ends(row.text, row.language), len(row.text)]
    words = count_words_before(row.text, ends)
    lengths: Iterable[float] = words
    if is_mostly_cjk(row.text):
        characters = accumulate(len(visible(row.text[start:end])) for start, end in pairwise([0, *ends]))
        lengths = (count / CHARACTERS_PER_WORD for count in characters)
    for end, count, length in zip(ends, words, lengths, strict=True):
        if count >= MIN_WORDS and end >= row.min_length:
            cuts[_band_of(length)] = end
    return cuts


def _match_domain(rows: list[Row]) -> list[Row]:
    """Match one domain of one split, filling the bands from the longest down in its own ratio of classes.

    A text left out of one band can still be cut to a shorter one, so those with the fewest shorter bands go first.
    """
    sizes = Counter(row.label for row in rows)
    if len(sizes) < 2:
        return []
    cuts = [cut_points(row) for row in rows]
    bands = defaultdict(list)
    for index, options in enumerate(cuts):
        for shorter_bands, number in enumerate(options):
            bands[number].append((shorter_bands, index))
    strata = _Strata(rows)
    kept: dict[int, Row] = {}
    minority, majority = sorted((HUMAN, MACHINE), key=lambda label: sizes[label])
    ratio = sizes[majority] / sizes[minority]
    remainder = 0.0  # majority texts that rounding has left to later bands
    for number in sorted(bands, reverse=True):
        free = [index for _, index in sorted(bands[number]) if index not in kept]
        by_label = {label: [index for index in free if rows[index].label == label] for label in sizes}
        minority_count = min(len(by_label[minority]), int((len(by_label[majority]) + 0.5 - remainder) / ratio))
        majority_count = (
            min(len(by_label[majority]), round(remainder + minority_count * ratio)) if minority_count else 0
        )
        remainder += minority_count * ratio - majority_count
        for index in [
            *strata.take(by_label[minority], minority_count),
            *strata.take(by_label[majority], majority_count),
        ]:
            kept[index] = replace(rows[index], text=rows[index].text[: cuts[index][number]])
    return list(kept.values())


class _Strata:
    """Shares each band among the generators and attacks, so that each one's slice is matched as well as the whole."""

    def __init__(self, rows: list[Row]) -> None:
        self.stratum = [(row.label, row.generator, row.attack) for row in rows]
        self.sizes = Counter(self.stratum)
        self.taken: Counter[tuple[int, str, str]] = Counter()

    def take(self, candidates: list[int], count: int) -> list[int]:
        """Take `count` candidates, each from the stratum of which the smallest share has been taken."""
        counts = self.taken.copy()
        priorities = []
        for index in candidates:
            stratum = self.stratum[index]
            counts[stratum] += 1
            priorities.append((counts[stratum] / self.sizes[stratum], index))
        chosen = [index for _, index in heapq.nsmallest(count, priorities)]
        self.taken.update(self.stratum[index] for index in chosen)
        return chosen
