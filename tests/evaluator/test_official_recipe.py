import csv
import re
from collections import Counter
from random import Random
from typing import get_args

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from evaluator import fixtures
from evaluator.building.recipe import AttackName, Generator, read_recipe
from tests.support import releases
from tests.support.endpoint import Endpoint
from tests.support.releases import hc3_records, rows_of, splits_by, write_lines


def shuffled(text, seed):
    words = re.findall(r"\w+", text)
    Random(seed).shuffle(words)
    return " ".join(f"{' '.join(words[start : start + 12]).capitalize()}." for start in range(0, len(words), 12))


@pytest.mark.slow
def test_the_official_recipe_builds_from_small_files_of_its_sources_shapes(pairs, tmp_path, real_hub):
    """Its generators are a server that shuffles the words of a text on the prompt's subject."""
    hc3, eli5, glc = (dict(list(pairs.items())[start:180:3]) for start in range(3))
    write_lines(tmp_path / "hc3/finance.jsonl", hc3_records(hc3))
    (tmp_path / "eli5/pair").mkdir(parents=True)
    questions = [{"question": f"About {id}?", "answer": human} for id, (human, _) in eli5.items()]
    pq.write_table(pa.Table.from_pylist(questions), tmp_path / "eli5/pair/train-00000-of-00001.parquet")
    for label, side in enumerate(("Human", "AI")):
        (folder := tmp_path / "glc-aitext" / side).mkdir(parents=True)
        rows = [(f"[urlsf_subset00]-[{n}]", pair[label]) for n, pair in enumerate(glc.values())]
        with (folder / "urlsf_subset00.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("uid", "text"), *rows])

    asked = Counter()

    def answer(prompt):
        asked[prompt] += 1
        question = re.search(r"About (.*)\?$", prompt)
        return shuffled(
            pairs[question[1]][1] if question else prompt.split("Text: ")[1].split("\n")[0], f"{prompt}{asked[prompt]}"
        )

    recipe = read_recipe(fixtures.RECIPES["official"])
    with Endpoint(answer) as server:
        changes = {
            "generators": {
                name: Generator(model=g.model, endpoint=server.url) for name, g in recipe.generators.items()
            },
            "suites": [suite.model_copy(update={"count": 4}) for suite in recipe.suites],
        }
        release = releases.build(
            fixtures.RECIPES["official"], tmp_path / "out", None, changes, root=tmp_path, local_copies=True
        )

    def values(suite, column):
        return {row[column] for row in rows_of(release, suite) if row["label"]}

    assert release.ranked_suites == ["hc3", "eli5", "glc-aitext", "cross-llm", "humanized"]
    assert len(values("cross-llm", "generator")) == 5
    assert all(splits_by(release, "generator")[name] == {"test", "reserve"} for name in recipe.held_out)
    assert values("humanized", "attack") == {"L0", "L1", "L2"}
    assert values("humanized", "generator") == {"ChatGPT", "mistralai/Mistral-7B-Instruct-v0.2"}
    assert values("attacks", "attack") == {"none", *get_args(AttackName)}
    assert all(len(splits) == 1 for splits in splits_by(release, "group").values())
    assert [suite.exposure["machine"] == "fresh" for suite in release.suites[:5]] == [False, True, False, True, True]
