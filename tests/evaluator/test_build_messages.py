"""What a build says of its losses, and of a recipe that it cannot use."""

from collections import Counter
from random import Random

import pytest

from evaluator.building.recipe import read_recipe
from evaluator.errors import InputError
from evaluator.release.limits import unreported_slices
from tests.support.filler import answers
from tests.support.releases import rows_of, write_lines

FILES = 'files = ["texts.jsonl"]\n'
SOURCE = 'name = "r"\n[sources.s]\nfiles = ["a.csv"]\n'


@pytest.mark.parametrize("seed", range(3))
def test_the_funnel_accounts_for_every_text_read(build, tmp_path, seed):
    random, records = Random(seed), answers(150) + answers(150, "a") + answers(150, "b")
    for record in random.sample(records, 60):
        record |= random.choice([{"text": ""}, {"text": "Too short."}, {"text": records[0]["text"]}, {"domain": "odd"}])
    write_lines(tmp_path / "texts.jsonl", records)
    release = build(FILES + "sample = 140", top='held_out = ["b"]')
    (funnel,) = release.suites[0].funnels
    kept = Counter(row["label"] for row in rows_of(release))
    assert (funnel.read, funnel.kept) == ({"human": 150, "machine": 300}, {"human": kept[0], "machine": kept[1]})
    totals = [sum(counts.values()) for counts in funnel.lost.values()]
    assert (totals, sum(totals)) == (sorted(totals, reverse=True), 450 - kept.total())


@pytest.mark.parametrize(
    ("human", "machine", "cause"),
    [
        ({}, {"text": " "}, r"no usable machine text\. The largest loss is 90 of the 90 machine texts of .*: empty"),
        ({"text": "No."}, {"text": "Yes."}, r"no usable text\. The largest loss is 180 of the 180 texts .*: under 10"),
        ({"domain": "a"}, {"domain": "b"}, r"The largest loss is 180 .*: other class missing from its domain"),
        ({"question": ["A", "B"]}, {"question": ["A", "B"]}, r"all its 180 texts form one group.*same question"),
        ({"group": "people"}, {"group": "models"}, r"texts form one group.*same value in the `group` field"),
    ],
)
def test_a_failed_build_leads_with_its_first_cause(build, tmp_path, human, machine, cause):
    records = [record | human for record in answers(90)] + [record | machine for record in answers(90, "model")]
    write_lines(tmp_path / "texts.jsonl", records)
    with pytest.raises(InputError, match=cause) as raised:
        build(FILES + ('fields.question = ""' if "group" in human else ""))
    assert "texts: read 90 + 90" in str(raised.value)


def test_slices_too_small_to_report_are_named(build, tmp_path):
    write_lines(tmp_path / "texts.jsonl", answers(200) + answers(200, "common") + answers(30, "rare"))
    release = build(FILES)
    (suite,) = release.suites
    groups = {row["group"] for row in rows_of(release) if (row["generator"], row["split"]) == ("rare", "test")}
    assert [card.value for card in suite.slices] == ["common"]
    assert unreported_slices(suite).endswith(f": generator rare ({len(groups)}).")


@pytest.mark.parametrize(
    ("recipe", "fault"),
    [
        ("[sources.s]\nfiles = ['a']", "In the recipe, name is missing."),
        (SOURCE + "fields.txt = 'a'", "In source s, fields.txt is not a key. Did you mean text?"),
        (SOURCE + "label = 'ai'", 'In source s, label is "ai", but must be "human" or "machine".'),
        (SOURCE + "sample = 0", "In source s, sample is 0, but must be more than 0."),
        (SOURCE + "hub = 'a/b'", 'In source s, hub is "a/b", but must be a data set and its revision'),
        (SOURCE + "human_labels = [0.5]", "In source s, human_labels has 0.5, but must list texts or whole numbers."),
        (SOURCE + "[sources.B]\nfiles = ['a']", "The name of source B must be at most 50 lower-case letters"),
        (SOURCE + "[sources.t]\nfiles = 'a'", 'In source t, files is "a", but must be a list in square brackets.'),
        (SOURCE + "[sources.t]\ngenerate = { tsk = 1 }", "In source t, generate.tsk is not a key. Did you mean task?"),
        (SOURCE + "[suites]\nname = 'a'", "each suite must start with [[suites]], in double brackets."),
        (SOURCE + "[[suites]]\nsources = ['s']", "In suite 1, name is missing."),
        (SOURCE + "[[suites]]\nname = 'a'", "In suite a, give either `sources`, or `of`"),
        (SOURCE + "[[suites]]\nname = 'a'\nsources = ['t']", "suite a uses t, which is not a source. It can use: s."),
    ],
)
def test_a_recipes_fault_is_told_in_its_own_words(tmp_path, recipe, fault):
    (path := tmp_path / "recipe.toml").write_text(recipe)
    with pytest.raises(InputError) as raised:
        read_recipe(path)
    assert fault in str(raised.value)
