"""From a recipe to a release. The same recipe, sources and key give the same files."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from evaluator.corpora.rows import CLASSES, Row
from evaluator.corpora.sources import read_source
from evaluator.errors import InputError
from evaluator.releases import cleaning, groups, writing
from evaluator.releases.copies import letters
from evaluator.releases.folder import SPLITS, Release
from evaluator.releases.matching import match_lengths
from evaluator.releases.recipe import Recipe, Suite
from evaluator.releases.writing import BuiltSource, BuiltSuite


def build_release(
    recipe: Recipe,
    sources: Path,
    out: Path,
    key: bytes,
    *,
    ever_public: Collection[str] = (),
    on_stage: Callable[[str], None] = lambda stage: None,
) -> Release:
    """`ever_public` holds the group hashes in the public splits of earlier releases."""
    writing.check_destination(out)
    on_stage("Reading")
    used = dict.fromkeys(name for suite in recipe.suites for name in suite.sources)
    corpora = {name: read_source(name, recipe.sources[name], sources) for name in used}
    groups.set_anchors([row for corpus in corpora.values() for row in corpus.rows])
    on_stage("Cleaning")
    built = {name: BuiltSource(*_cleaned(corpus.rows), corpus.revisions) for name, corpus in corpora.items()}
    on_stage("Grouping")
    rows = [row for source in built.values() for row in source.rows]
    groups.set_groups(rows)
    groups.set_splits(rows, key, ever_public)
    on_stage("Matching lengths")
    suites = [
        _suite(suite, (row for name in suite.sources for row in built[name].rows), key) for suite in recipe.suites
    ]
    on_stage("Writing")
    return writing.write_release(out, recipe, built, suites, key)


def _cleaned(rows: list[Row]) -> tuple[list[Row], Counter[str]]:
    kept, dropped = [], Counter[str]()
    for row in rows:
        text = cleaning.clean(row.text)
        if defect := cleaning.defect(row.text, text):
            dropped[defect] += 1
        else:
            row.text = text
            kept.append(row)
    return kept, dropped


def _suite(suite: Suite, rows: Iterable[Row], key: bytes) -> BuiltSuite:
    dropped = Counter[str]()
    # A keyed order makes every later tie-break random, secret and the same whatever the order of the files.
    ordered = sorted(rows, key=lambda row: groups.keyed(key, "order", f"{row.anchor}{row.generator}{row.text}"))
    distinct = _without_repeats(ordered, dropped)
    matched = match_lengths(distinct)
    dropped["no match in length"] = len(distinct) - len(matched)
    kept = _without_repeats(matched, dropped)  # trimming can leave two texts the same
    present = {(row.split, row.label) for row in kept}
    for split in SPLITS:
        for label, name in enumerate(CLASSES):
            if (split, label) not in present:
                sizes = Counter(CLASSES[row.label] for row in distinct)
                raise InputError(
                    f"Suite {suite.name} has no {name} text in its {split} split. After cleaning it has "
                    f"{sizes['human']:,} human and {sizes['machine']:,} machine texts. It needs enough of both, of "
                    "similar lengths and in the same domains."
                )
    return BuiltSuite(suite, kept, +dropped)


def _without_repeats(rows: list[Row], dropped: Counter[str]) -> list[Row]:
    forms = [hash(letters(row.text)) for row in rows]
    labelled = set(zip(forms, (row.label for row in rows), strict=True))
    kept: dict[int, Row] = {}
    for form, row in zip(forms, rows, strict=True):
        if (form, 1 - row.label) in labelled:
            dropped["in both classes"] += 1
        elif kept.setdefault(form, row) is not row:
            dropped["repeated"] += 1
    return list(kept.values())
