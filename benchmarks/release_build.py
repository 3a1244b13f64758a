"""The time and memory of `release build`, audit included, on filler text.

    python -m benchmarks.release_build [TEXTS]

The filler is random words from the starter's paragraphs, in pairs of about 110 and 170 words. Its labels mean nothing.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

from benchmarks.timing import timed
from evaluator.corpora import sotu

DOMAINS = 5
RECIPE = 'name = "filler"\n[sources.filler]\nlayout = "hc3"\n[[suites]]\nname = "filler"\nsources = ["filler"]\n'


def write_filler(folder: Path, texts: int) -> None:
    random, words = Random(0), [word.strip(".") for _, text in sotu.paragraphs() for word in text.split()]

    def text(fewest: int, most: int) -> str:
        sentences = (random.choices(words, k=random.randint(8, 32)) for _ in range(random.randint(fewest, most)))
        return " ".join(" ".join(sentence).capitalize() + "." for sentence in sentences)

    for domain in range(DOMAINS):
        with (folder / f"domain{domain}.jsonl").open("w") as file:
            for _ in range(texts // 2 // DOMAINS):
                record = {"question": text(1, 1), "human_answers": [text(1, 10)], "chatgpt_answers": [text(5, 12)]}
                print(json.dumps(record), file=file)
    (folder / "recipe.toml").write_text(RECIPE)


def main(texts: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_filler(Path(folder), texts)
        command = [
            sys.executable,
            "-m",
            "leaderboard",
            "release",
            "build",
            f"{folder}/recipe.toml",
            "--out",
            f"{folder}/out",
        ]
        environment = os.environ | {"DETECTBOARD_HOME": f"{folder}/home", "DATABASE_URL": ""}
        _, seconds = timed(lambda: subprocess.run(command, env=environment, check=True))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    print(f"{texts:,} texts: {seconds:.0f} s, {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 135_000)
