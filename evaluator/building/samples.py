"""Choosing what to show staff of each cleaning rule's work."""

from collections.abc import Iterator, Mapping

from evaluator.building.rows import Change, Corpus
from evaluator.release.changes import ChangeSample

# Of each rule, class and side in each source.
SAMPLES_SHOWN = 2
# In characters: what a sample shows around a change, and in all.
CONTEXT, MAX_LENGTH = 60, 320


def sample_changes(sources: Mapping[str, Corpus], suites: Mapping[str, Corpus]) -> Iterator[ChangeSample]:
    """Yield a few changes that each rule made in public groups, and a few in hidden ones. The reserve has none."""
    places = {(row.group, row.split) for corpus in suites.values() for row in corpus.rows}
    for name, corpus in sources.items():
        for (rule, label), changes in sorted(corpus.changes.items()):
            placed = [change for change in changes if (change.row.group, change.row.split) in places]
            for is_hidden in (False, True):
                on_side = [change for change in placed if (change.row.split == "test") == is_hidden]
                for change in on_side[:SAMPLES_SHOWN]:
                    before, after = _excerpts(change)
                    yield ChangeSample(
                        source=name,
                        rule=rule,
                        label=label,
                        is_hidden=is_hidden,
                        before=before,
                        after=after,
                        text="" if is_hidden else change.row.text,
                    )


def _excerpts(change: Change) -> tuple[str, str]:
    """Return the part of a text in which a rule first changed it, as it was before and after."""
    before, after = change.before, change.after
    same_start = _common_length(before, after)
    same_end = _common_length(before[same_start:][::-1], after[same_start:][::-1])
    start, left_off = max(0, same_start - CONTEXT), max(0, same_end - CONTEXT)

    def excerpt(text: str) -> str:
        end = min(len(text) - left_off, start + MAX_LENGTH)
        return f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"

    return excerpt(before), excerpt(after)


def _common_length(first: str, second: str) -> int:
    """Return the length of the start that two strings share."""
    differences = (index for index, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differences, min(len(first), len(second)))
