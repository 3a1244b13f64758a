from random import Random

import pytest

from evaluator.building.attacks.edits import EDITS
from evaluator.building.audit import audit
from evaluator.building.cleaning import clean
from evaluator.building.preparation import clean_sources
from evaluator.building.rows import Corpus, Row
from tests.support.languages import filler
from tests.support.releases import rewritten, rows_of, write_lines

MARKS = {"zero_width_space": "\u200b", "whitespace": "  ", "insert_paragraphs": "\n"}
UNLISTED = {
    "joiners": lambda text, random: text.replace("e", "e\u200d"),
    "hard spaces": lambda text, random: text.replace(" ", "\u00a0"),
    "wide letters": lambda text, random: text.replace("e", "\uff45"),
    "stars": lambda text, random: text.replace(" the ", " *the* "),
    "loose stops": lambda text, random: text.replace(".", " ."),
    "new lines": EDITS["insert_paragraphs"],
}


def prose(random):
    return " ".join(filler("en", random, random.randint(10, 20)) for _ in range(random.randint(2, 5)))


def cleaned(attack, edit, *, paired, layout=lambda text: text):
    """Clean 30 texts under an attack, beside 30 others or beside their originals."""
    random = Random(0)
    originals = [prose(random) for _ in range(60)]
    rows = [Row(layout(text), 1, "s", "", anchor=str(n)) for n, text in enumerate(originals[: 30 if paired else None])]
    rows = rows[-30:]
    attacked = [
        Row(edit(layout(text), random), 1, "s", "", anchor=str(n), attack=attack)
        for n, text in enumerate(originals[:30])
    ]
    before = [row.text for row in attacked]
    clean_sources([corpus := Corpus(rows + attacked)])
    return before, attacked, corpus.spared


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize(("attack", "edit"), (EDITS | UNLISTED).items())
def test_an_attack_survives_cleaning_whatever_its_name(attack, edit, paired):
    before, rows, _ = cleaned(attack, edit, paired=paired)
    assert [row.text for row in rows] == before


def test_what_is_no_part_of_an_attack_is_still_cleaned():
    _, rows, spared = cleaned("spacing", EDITS["whitespace"], paired=True, layout=lambda text: f" **{text}**\n")
    assert spared == {"spacing": ["extra space"]}
    assert all("  " in row.text and not {"*", "\n"} & set(row.text) for row in rows)


@pytest.mark.parametrize(("attack", "paired"), [("humanized", True), ("paraphrase", False)])
def test_a_rewrites_layout_is_no_attack(attack, paired):
    _, rows, spared = cleaned(attack, lambda _, random: f"**{prose(random)}**".replace(". ", ".\n"), paired=paired)
    assert spared == {}
    assert all(row.text == clean(row.text) for row in rows)


@pytest.fixture
def release(build, tmp_path):
    """Short human texts, against longer machine ones that come with and without each attack."""
    random = Random(0)
    records = []
    for group in range(130):
        machine = f"{prose(random)} {prose(random)}"
        records.append({"group": group, "label": 0, "text": prose(random), "attack": "none"})
        records.append({"group": group, "label": 1, "text": machine, "attack": "none"})
        for attack in [*MARKS, "upper_lower"]:
            records.append({"group": group, "label": 1, "text": EDITS[attack](machine, random), "attack": attack})
    write_lines(tmp_path / "texts.jsonl", records)
    return build('files = ["texts.jsonl"]')


def test_attacks_outlast_trimming_and_the_audit_proves_it(release):
    proofs = release.manifest.audit.suites["main"].attacks
    assert release.manifest.audit.failures == []
    assert release.manifest.sources[0].spared["whitespace"] == ["extra space"]
    assert all(MARKS[row["attack"]] in row["text"] for row in rows_of(release) if row["attack"] in MARKS)
    assert all(proofs[attack].marked == proofs[attack].texts > 80 for attack in MARKS)
    assert proofs["upper_lower"].changed == proofs["upper_lower"].compared > 50


def test_the_audit_fails_an_attack_that_is_not_in_its_texts(release, tmp_path):
    originals = {row["group"]: row["text"] for row in rows_of(release) if row["attack"] == "none"}

    def erased(row):
        if row["attack"] == "upper_lower":
            return row | {"text": originals.get(row["group"], row["text"])}
        return row | {"text": "So. " + clean(row["text"])} if row["attack"] == "whitespace" else row

    first, second = audit(rewritten(release, tmp_path / "erased", erased)).failures
    assert "the attack upper_lower is not in its texts" in first
    assert "equal their unattacked originals" in first
    assert "the attack whitespace is not in its texts: only 0 of" in second


@pytest.mark.parametrize("attack", ["whitespace", "spacing"])
def test_an_attack_added_to_a_release_is_told_from_its_cleaned_and_trimmed_originals(attack):
    random = Random(0)
    texts = [f"{prose(random)} {prose(random)}" for _ in range(30)]
    earlier = [Row(text.partition(". ")[0] + ".", 1, "old", "", anchor=str(n)) for n, text in enumerate(texts)]
    rows = [
        Row(EDITS["whitespace"](text, random) + "**" * (n < 9), 1, "new", "", anchor=str(n), attack=attack)
        for n, text in enumerate(texts)
    ]
    clean_sources([corpus := Corpus(rows)], earlier)
    assert corpus.spared == {attack: ["extra space"]}
