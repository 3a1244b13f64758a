"""The time and memory of `release build`, audit included, on filler text.

The filler is random words from the starter's paragraphs, in pairs of about 110 and 170 words. Its labels mean nothing.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random

from benchmarks import inputs
from benchmarks.table import Row, timed
from evaluator.building.corpora import sotu

DOMAINS = 5
RECIPE = 'name = "filler"\n[sources.filler]\nlayout = "hc3"\n[[suites]]\nname = "filler"\nsources = ["filler"]\n'


def write_filler(folder: Path, texts: int) -> None:
    random, words = Random(0), [word.strip(".") for _, text in sotu.paragraphs() for word in text.split()]

    def text(min_sentences: int, max_sentences: int) -> str:
        sentences = (
            random.choices(words, k=random.randint(8, 32)) for _ in range(random.randint(min_sentences, max_sentences))
        )
        return " ".join(" ".join(sentence).capitalize() + "." for sentence in sentences)

    for domain in range(DOMAINS):
        with (folder / f"domain{domain}.jsonl").open("w") as file:
            for _ in range(texts // 2 // DOMAINS):
                record = {"question": text(1, 1), "human_answers": [text(1, 10)], "chatgpt_answers": [text(5, 12)]}
                print(json.dumps(record), file=file)
    (folder / "recipe.toml").write_text(RECIPE)


def build(texts: int) -> Row:
    write_filler(folder := inputs.scratch(), texts)
    command = [sys.executable, "-m", "detectboard", "release", "build", folder / "recipe.toml", "--out", folder / "out"]
    environment = os.environ | {"DETECTBOARD_HOME": f"{folder}/home", "DATABASE_URL": ""}
    child = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    (_, status, usage), seconds = timed(lambda: os.wait4(child.pid, 0))
    assert status == 0
    return Row(f"Building a release of {texts:,} texts", "", None, seconds, "180 s", f"{usage.ru_maxrss / 1e6:.1f} GB")


def rows(corpora: Path) -> Iterator[Row]:
    yield build(135_000)
