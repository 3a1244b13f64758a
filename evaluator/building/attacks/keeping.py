"""Keeping the attacks that arrive in the data, by finding the cleaning rules that would erase each one.

Those rules alone are left out. An attacked text that was not cleaned at all would differ from the human texts in its
quotation marks and Markdown too, and its slice would measure those.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from evaluator.building import cleaning
from evaluator.building.rows import Row, is_attacked
from evaluator.data.facets import POLISH_DEGREES
from evaluator.data.prose import comparable

# RAID's attacks that consist of something that one rule removes.
RULE_AGAINST = {
    "zero_width_space": "invisible character",
    "whitespace": "extra space",
    "insert_paragraphs": "line break",
}
# Attacks that reword a text. How their model laid it out is no part of them.
REWRITES = {"paraphrase", "L1", "L2", *POLISH_DEGREES}
# RAID's attacks on letters and words, which no rule undoes.
WORD_EDITS = {"upper_lower", "number", "article_deletion", "alternative_spelling", "perplexity_misspelling", "synonym"}

SAMPLED_TEXTS = 100
# A rule erases an attack if it changes this share of the attacked texts, and so many times as much of them as it does
# of unattacked ones. Less of both will do if those are the very texts that were attacked.
MIN_SHARE, MIN_RATIO = 0.6, 2.0
MIN_SHARE_OF_EDITS, MIN_RATIO_TO_ORIGINALS = 0.1, 1.2
# An edit keeps this share of its original's runs of letters, and a rewrite does not.
RUN_LENGTH, MIN_SHARED_RUNS = 12, 0.7


class Unattacked:
    """The texts that have no attack, against which attacked ones are compared. The `earlier` ones are already clean."""

    def __init__(self, rows: Sequence[Row], earlier: Sequence[Row] = ()) -> None:
        self.rows = [row for row in (*rows, *earlier) if not is_attacked(row)]
        self.already_clean = {row.text for row in earlier}
        self.by_anchor = defaultdict[tuple[str, int], list[str]](list)
        for row in self.rows:
            self.by_anchor[row.anchor, row.label].append(row.text)

    def counterparts(self, row: Row) -> list[str]:
        """Return the unattacked texts of a row's class that answer its question."""
        return self.by_anchor.get((row.anchor, row.label), [])

    def original(self, row: Row) -> str | None:
        """Return the text of which this one is an edit, if there is one."""
        counterparts = self.counterparts(row)
        runs = _runs(row.text) if counterparts else set()
        for text in counterparts[:SAMPLED_TEXTS]:
            others = _runs(text)  # fewer, if the original has been trimmed
            if len(runs & others) > MIN_SHARED_RUNS * min(len(runs), len(others)):
                return text
        return None

    def most_like(self, row: Row) -> list[str]:
        """Return a sample of unattacked texts, from the row's class and source if there are any."""
        of_class = [other for other in self.rows if other.label == row.label] or self.rows
        of_source = [other for other in of_class if other.source == row.source] or of_class
        return [other.text for other in _sample(of_source)]


def are_edits(rows: Sequence[Row], unattacked: Unattacked) -> bool:
    """Return whether most of an attack's texts are small edits of unattacked ones."""
    sample = _sample(rows)
    return rows[0].attack not in REWRITES and 2 * sum(bool(unattacked.original(row)) for row in sample) > len(sample)


def rules_to_spare(rows: Sequence[Row], unattacked: Unattacked) -> list[str]:
    """Name the cleaning rules that would erase the attack that these rows share."""
    attack = rows[0].attack
    if attack in RULE_AGAINST:
        return [RULE_AGAINST[attack]]
    if attack in REWRITES | WORD_EDITS:
        return []
    sample = _sample(rows)
    rules = [rule for rule in cleaning.RULES if not rule.removes_prose]
    if attack == "homoglyph":  # full-width letters are homoglyphs too
        rules = [rule for rule in rules if rule.name == "typographic character"]
    min_share, min_ratio = MIN_SHARE, MIN_RATIO
    if are_edits(rows, unattacked):
        edits = [(row.text, original) for row in sample if (original := unattacked.original(row))]
        texts, references = [text for text, _ in edits], [original for _, original in edits]
        if unattacked.already_clean.isdisjoint(references):
            min_share, min_ratio = MIN_SHARE_OF_EDITS, MIN_RATIO_TO_ORIGINALS
    else:
        texts, references = [row.text for row in sample], unattacked.most_like(sample[0])
        if 2 * sum(bool(unattacked.counterparts(row)) for row in sample) > len(sample):
            # A rewrite under another name. No model writes invisible characters by itself.
            rules = [rule for rule in rules if rule.name == RULE_AGAINST["zero_width_space"]]
    spared: list[str] = []
    for rule in rules:
        # What the rules that are already spared would remove must not count against this one too.
        attacked, plain = (
            [cleaning.apply_rules(text, spared).strip() for text in side] for side in (texts, references)
        )
        share, rate = _effect(rule, attacked)
        if share >= min_share and rate > min_ratio * _effect(rule, plain)[1]:
            spared.append(rule.name)
    return spared


def length_with_attack(text: str, without_attack: str) -> int:
    """Return how much of a cleaned text must stay, so that trimming leaves the attack's first edit in it."""
    for offset, (character, plain) in enumerate(zip(text, without_attack, strict=False)):
        if character != plain:
            return offset + 1
    return len(without_attack) + 1 if len(text) > len(without_attack) else 0


def _effect(rule: cleaning.Rule, texts: list[str]) -> tuple[float, float]:
    """Return the share of the texts that a rule changes, and the share of their characters."""
    changed = characters = 0
    for text in texts:
        if (edited := rule.edit(text, "")) != text:
            changed += 1
            characters += max((Counter(text) - Counter(edited)).total(), len(edited) - len(text))
    return changed / max(1, len(texts)), characters / max(1, sum(map(len, texts)))


def _sample(rows: Sequence[Row]) -> Sequence[Row]:
    return rows[:: len(rows) // SAMPLED_TEXTS + 1]


def _runs(text: str) -> set[str]:
    letters = comparable(text)
    return {letters[start : start + RUN_LENGTH] for start in range(len(letters) - RUN_LENGTH + 1)}
