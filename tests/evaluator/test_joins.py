"""Which files a source reads, and which of their rows are linked."""

import json

import pytest

from evaluator.errors import InputError
from tests.support.filler import filler
from tests.support.releases import rows_of

JOINED = """
files = {humans}
label = "human"
join = "lists"
rows_per_group = 1
[sources.machines]
files = {machines}
label = "machine"
join = "lists"
rows_per_group = 1
{more}
"""


@pytest.fixture
def joined(build, tmp_path):
    """Build from a folder for each of three domains, with a list of 40 texts for each writer."""
    origins = {}
    for domain in "abc":
        (tmp_path / domain).mkdir()
        for writer in ("human", "gen-x", "gen-y"):
            texts = [filler((domain, writer, position)) for position in range(40)]
            origins |= {text: (domain, position) for position, text in enumerate(texts)}
            (tmp_path / domain / f"{writer}.json").write_text(json.dumps(texts))

    def built(humans, machines, more=""):
        source = JOINED.format(humans=json.dumps(humans), machines=json.dumps(machines), more=more)
        rows = rows_of(build(source, 'sources = ["texts", "machines"]'))
        return [row | {"origin": origins[row["text"]]} for row in rows]

    return built


@pytest.mark.parametrize(
    ("humans", "machines"),
    [
        (["{domain}/human.json"], ["{domain}/gen-x.json"]),
        (["{language}/human.json"], ["{language}/gen-{generator}.json"]),
        (["*/human.json"], ["*/gen-*.json"]),
        (["a/human.json", "b/human.json", "c/human.json"], ["*/gen-x.json"]),
    ],
)
def test_a_join_by_position_stays_within_each_list(joined, humans, machines):
    rows = joined(humans, machines)
    assert len({row["group"] for row in rows}) == len({(row["group"], row["origin"]) for row in rows}) == 120


def test_one_list_is_joined_with_every_generators_file(joined):
    rows = joined(["a/human.json"], ["a/gen-*.json"])
    assert (len(rows), len({(row["group"], row["origin"]) for row in rows})) == (120, 40)


def test_a_file_that_could_go_with_several_lists_is_refused(joined):
    with pytest.raises(InputError, match=r"a/gen-x\.json is joined by position.*goes with a or b or c"):
        joined(["{domain}/human.json"], ["a/gen-x.json"])


@pytest.mark.parametrize(
    ("more", "generators"),
    [("", {"gen-x", "gen-y"}), ('exclude = ["*/gen-y.json"]', {"gen-x"}), ('exclude = ["*-x.json"]', {"gen-y"})],
)
def test_a_pattern_for_generators_leaves_out_the_human_file_and_what_is_excluded(joined, more, generators):
    rows = joined(["{domain}/human.json"], ["{domain}/{generator}.json"], more)
    assert {row["generator"] for row in rows if row["label"]} == generators
    assert sum(not row["label"] for row in rows) == 120
