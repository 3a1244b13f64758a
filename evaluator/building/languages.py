"""The language that rows are written in, for the steps that must know even if their source does not say."""

from collections import defaultdict
from collections.abc import Sequence

from evaluator.building.rows import Row
from evaluator.data.language import ENGLISH, identify, main_languages


def by_language(rows: Sequence[Row]) -> dict[str, list[Row]]:
    """Divide rows by their stated language, or else by the one that their text is identified as.

    The identifier errs on a few texts. So a language that is rare among the rows gives way to the commonest.
    """
    common = main_languages([row.text for row in rows if not row.language]) or [ENGLISH]
    divided = defaultdict(list)
    for row in rows:
        language = row.language or (identify(row.text) if len(common) > 1 else "")
        divided[language if row.language or language in common else common[0]].append(row)
    return dict(divided)
