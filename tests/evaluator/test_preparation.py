from collections import Counter
from random import Random

import pytest
from sklearn.metrics import roc_auc_score

from evaluator.building.matching import match_lengths
from evaluator.building.rows import Row
from evaluator.release.copies import components, copy_pairs


def test_copies_are_found_through_case_spacing_trimming_and_small_edits(pairs):
    originals = [human for human, _ in pairs.values() if len(human) > 500][:60]
    changes = [
        str.upper,
        lambda t: t.replace(",", " ,"),
        lambda t: t[: len(t) * 2 // 3],
        lambda t: t.replace(" the ", " a ", 1),
    ]
    texts = originals + [change(text) for change in changes for text in originals]
    families = components(copy_pairs(texts), len(texts)).reshape(-1, len(originals))
    assert len(set(families[0])) == len(originals)
    assert (families == families[0]).mean() > 0.98


def made_rows(random, count, label, sentences, domain="", generator=""):
    """Filler, for its lengths alone."""
    texts = (
        " ".join(
            f"S{'s' * random.randint(1, 9)}{' word' * random.randint(6, 24)}."
            for _ in range(random.randint(*sentences))
        )
        for _ in range(count)
    )
    return [
        Row(text, label, "", f"{domain}{generator}{label}{n}", domain=domain, generator=generator)
        for n, text in enumerate(texts)
    ]


def length_auroc(rows):
    return roc_auc_score([row.label for row in rows], [len(row.text.split()) for row in rows])


@pytest.mark.parametrize("seed", range(5))
def test_matching_trims_at_sentence_ends_uses_each_text_once_and_keeps_most(seed):
    random = Random(seed)
    rows = (
        made_rows(random, 300, 0, (1, 6))
        + made_rows(random, 300, 1, (5, 14), generator="a")
        + made_rows(random, 300, 1, (3, 9), generator="b")
    )
    originals, matched = {row.link: row.text for row in rows}, match_lengths(rows)
    assert length_auroc(rows) > 0.8
    assert length_auroc(matched) == pytest.approx(0.5, abs=0.02)
    assert length_auroc([row for row in matched if row.generator != "b"]) == pytest.approx(0.5, abs=0.04)
    assert len(matched) > 0.85 * len(rows)
    assert max(Counter(row.link for row in matched).values()) == 1
    assert all(originals[row.link].startswith(row.text) and row.text.endswith(".") for row in matched)


def test_domains_with_different_mixes_do_not_bring_length_back():
    random = Random(0)
    short = made_rows(random, 400, 0, (1, 3), "short") + made_rows(random, 400, 1, (1, 3), "short")
    long = made_rows(random, 100, 0, (9, 14), "long") + made_rows(random, 500, 1, (9, 14), "long")
    assert length_auroc(match_lengths(short + long)) == pytest.approx(0.5, abs=0.04)
