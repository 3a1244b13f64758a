"""The language that rows are written in, for the steps that must know even if their source does not say."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from evaluator.building.rows import Corpus, Row, is_attacked
from evaluator.data.language import ENGLISH, identify, language_shares, main_languages

# Of a source that states no language, so many texts are identified. It is in each language that has this share of them.
SAMPLED_ROWS, MIN_SHARE = 200, 0.1
MIN_IDENTIFIED_SHARE = 0.75


def fill_languages(corpora: Collection[Corpus], earlier: Sequence[Row] = ()) -> None:
    """Give rows that state no language the one that they are identified as, unless everything is in English.

    A board takes a suite without a language for English. `earlier` are the rows that the release already has.
    """
    unstated = [[row for row in corpus.rows if not row.language] for corpus in corpora]
    found = [identified_languages(rows) for rows in unstated]
    everywhere = [language for languages in found for language in languages]
    everywhere += sorted({row.language for corpus in corpora for row in corpus.rows} - {""})
    everywhere += sorted({row.language for row in earlier} - {""})
    if set(everywhere) <= {ENGLISH}:
        return
    for rows, own in zip(unstated, found, strict=True):
        languages = list(dict.fromkeys(everywhere)) if all(map(is_attacked, rows)) else own
        for row in rows if languages else []:
            language = identify(row.text) if len(languages) > 1 else ""
            row.language = language if language in languages else languages[0]


def identified_languages(rows: Sequence[Row]) -> list[str]:
    """List the languages of some rows, the commonest first, or none if most of them cannot be identified.

    Attacked rows do not count, since homoglyphs would pass for another language.
    """
    texts = [row.text for row in rows if not is_attacked(row)]
    sample = texts[:: len(texts) // SAMPLED_ROWS | 1]  # an odd step, since rows often come in pairs
    shares = {language: share for language, share in language_shares(sample).items() if share >= MIN_SHARE}
    return list(shares) if sum(shares.values()) >= MIN_IDENTIFIED_SHARE else []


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
