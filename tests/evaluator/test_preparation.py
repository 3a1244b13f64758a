from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from evaluator.building.cleaning import clean, defect
from evaluator.building.matching import match_lengths
from evaluator.building.rows import Row
from evaluator.release.copies import components, copy_pairs


@pytest.mark.parametrize(
    ("raw", "cleaned"),
    [
        ("It is well - known , is n't it ? See ( URL_0 ) for $ 5 .", "It is well-known, isn't it? See for $5."),
        ('He said " no way " and left .', 'He said "no way" and left.'),
        ("First.\\nSecond.\n\nThird.Fourth,fifth.", "First. Second. Third. Fourth, fifth."),
        (" Steps:\n1. **Rest**.\n- Drink _water_.\n## Sleep.", "Steps: Rest. Drink water. Sleep."),
        ("Here is the rephrased text:\n\nIt rained. It was cut of", "It rained."),
        ("As an AI language model, I cannot know. See a doctor.", "See a doctor."),
        ("It is known as an AI winter. Funding fell.", "It is known as an AI winter. Funding fell."),
        ("\u201cIt\u2019s \u00c2\u00a35\u201d\u2014he said&hellip;", '"It\'s \u00a35", he said.'),
        ("Read [this](https://example.org/a) or https://example.org/b. Then[3] go.", "Read this or. Then go."),
        ("Dr. Lee of the U.S. Navy paid 1,200.50 for .5 kg.", "Dr. Lee of the U.S. Navy paid 1,200.50 for .5 kg."),
    ],
)
def test_formatting_tells_are_removed(raw, cleaned):
    assert clean(raw) == cleaned


@pytest.mark.parametrize(
    ("raw", "reason"),
    [(" \n", "empty"), ("An answer that stops.\n!\nnetwork error", "interface error"), ("Yes.", "under 10 words")],
)
def test_useless_texts_have_a_reason(raw, reason):
    assert defect(raw, clean(raw)) == reason


@given(
    st.lists(st.sampled_from([*" \n\t.,\"'-*_>()[]", "\\n", "URL_0", "word", "Word", "\u00a0", "\u200b", "1."])).map(
        "".join
    )
)
def test_a_cleaned_text_is_one_plainly_spaced_line(raw):
    text = clean(raw)
    assert text == " ".join(text.split())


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
