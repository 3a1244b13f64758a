import re
from random import Random

import pytest

from evaluator.building.attacks import substitutions
from evaluator.building.attacks.edits import EDITS
from tests.support.releases import hc3_records, rows_of, write_lines

TEXT = (
    "The company said that it will buy 120 large cars. Their color is a big problem for the neighbors. "
    "People believe that the price of 3.5 million is very high. An expert will analyze the results quickly."
)
WORDS = TEXT.split()


def attacked(name, seed=0):
    return EDITS[name](TEXT, Random(seed))


def changed_words(text):
    return [(old, new) for old, new in zip(WORDS, text.split(), strict=True) if old != new]


def test_homoglyphs_replace_every_listed_letter():
    assert not re.search("[aceiopxyABCEHIKMNOPTXZ]", text := attacked("homoglyph"))
    assert all(old == new for old, new in zip(TEXT, text, strict=True) if new.isascii())


def test_a_zero_width_space_follows_every_character():
    assert (attacked("zero_width_space")[::2], set(attacked("zero_width_space")[1::2])) == (TEXT, {"\u200b"})


@pytest.mark.parametrize("seed", range(10))
def test_random_edits_come_at_raids_rates_and_touch_nothing_else(seed):
    assert (attacked("whitespace", seed).split(), len(attacked("whitespace", seed)) - len(TEXT)) == (WORDS, 8)
    assert [old.lower() == new.lower() for old, new in changed_words(attacked("upper_lower", seed))] == [True] * 2
    assert re.sub(r"\d", "0", attacked("number", seed)) == re.sub(r"\d", "0", TEXT)
    assert len(changed_words(attacked("number", seed))) <= 1
    assert len(attacked("article_deletion", seed).split()) == len(WORDS) - 3
    assert attacked("insert_paragraphs", seed).replace(".\n\n", ". ") == TEXT
    assert attacked("insert_paragraphs", seed).count("\n\n") == 2


def test_american_spellings_become_british():
    assert [new for _, new in changed_words(attacked("alternative_spelling"))] == ["colour", "neighbours.", "analyse"]


def test_a_fifth_of_words_are_misspelt_likeliest_first(real_hub):
    misspelling = substitutions.Misspelling()
    changes = changed_words(misspelling(TEXT, Random(0)))
    assert len(changes) == 7  # of 35 words, numbers aside
    assert all(misspelling.misspelt[old.lower()] == new.lower() for old, new in changes)
    assert misspelling("Purple government one of the", Random(0)) == "Purple government one of teh"
    assert misspelling("🙂 the " * 400, Random(0)).count("teh") == 80


def test_synonyms_replace_some_content_words(real_hub):
    changes = dict(changed_words(substitutions.Synonym()(TEXT, Random(0))))
    assert 3 <= len(changes) <= len(WORDS) / 2
    assert changes["buy"] == "purchase"


def test_diagnostic_suites_are_hidden_unranked_and_attacked_after_cleaning(build, pairs, tmp_path):
    write_lines(tmp_path / "qa.jsonl", hc3_records(pairs))
    derived = '\n[[suites]]\nname = "{}"\nof = "main"\nranked = false\ncount = 60\n{}'
    suites = derived.format("attacks", f"attacks = {list(EDITS)}") + derived.format("mixing", "mixing = true")
    release = build('layout = "hc3"', 'sources = ["texts"]' + suites)
    attacks, mixing = rows_of(release, "attacks"), rows_of(release, "mixing")
    assert {row["split"] for row in attacks + mixing} == {"test"}
    assert {row["text"] for row in attacks if row["attack"] in ("", "none")} <= {
        row["text"] for row in rows_of(release, "main")
    }
    assert all("  " in row["text"] for row in attacks if row["attack"] == "whitespace")
    assert {part.value for part in release.suites[1].slices} == {"none", *EDITS}
    assert release.manifest.audit.failures == []

    text = {(row["group"], row["attack"]): row["text"].split() for row in mixing}
    for group in {row["group"] for row in mixing}:
        original, half, whole = (text[group, attack] for attack in ("none", "50% human", "100% human"))
        assert half == original[: len(original) - len(original) // 2] + whole[: len(original) // 2]
        assert whole[:8] != text[group, ""][:8]
    assert build('layout = "hc3"', 'sources = ["texts"]' + suites).manifest.files == release.manifest.files
