"""The texts and releases that benchmarks run on."""

import atexit
import csv
import json
import random
import shutil
import tempfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from evaluator import fixtures
from evaluator.building.build import build_release
from evaluator.building.context import BuildContext
from evaluator.building.corpora.sources import read_source
from evaluator.building.recipe import Source, read_recipe
from evaluator.release.folder import Release


def scratch() -> Path:
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp(prefix="detectboard-bench-"), ignore_errors=True)
    return Path(folder)


def as_csv(texts: Iterable[str], labels: Iterable[int]) -> Path:
    with (path := scratch() / "texts.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *zip(texts, labels, strict=True)])
    return path


def hc3(corpora: Path, count: int) -> tuple[list[str], np.ndarray]:
    """Distinct texts, as published."""
    rows = read_source("hc3", Source(layout="hc3"), BuildContext(b"", corpora / "hc3", corpora)).rows
    chosen = random.Random(1).sample(sorted({row.text: row.label for row in rows if row.text}.items()), count)
    return [text for text, _ in chosen], np.array([label for _, label in chosen])


def essays(corpora: Path, count: int, words: int) -> tuple[list[str], list[int]]:
    """The openings of OUTFOX's essays, by students and by ChatGPT in turn."""
    files = ("outfox/common/test/test_humans.json", "outfox/chatgpt/test/test_lms.json")
    classes = ([text.split() for text in json.loads((corpora / file).read_bytes())] for file in files)
    long_enough = ([" ".join(essay[:words]) for essay in essays if len(essay) >= words] for essays in classes)
    texts = [text for pair in zip(*long_enough, strict=False) for text in pair][:count]
    return texts, [row % 2 for row in range(len(texts))]


@cache
def release(name: str, corpora: Path) -> Release:
    recipe, folder = fixtures.RECIPES[name], scratch()
    context = BuildContext(b"benchmarks", recipe.parent if name == "starter" else corpora, folder)
    return build_release(read_recipe(recipe), folder / name, context)
