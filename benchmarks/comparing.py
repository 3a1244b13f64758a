"""`compare` on data of RAID's size: the whole command, and point values beside RAID's own evaluation."""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.slices import raid_python
from benchmarks.table import Row, timed
from evaluator.data.collecting import read_dataset
from evaluator.data.layout import Layout
from evaluator.reporting.comparing import ReportOptions, compare
from evaluator.reporting.flagging import DetectorScores

# RAID's test set: each of 1,600 human texts in eight domains has 34 machine texts, and all come in 12 attacks.
SOURCES, GENERATIONS, ATTACKS, DOMAINS, GENERATORS, FILES = 1600, 34, 12, 8, 11, 10
FACETS = ("domain", "model", "attack", "decoding", "repetition_penalty")
RAIDS_SIDE = """
import json, sys, time, pandas, raid
frame, results = pandas.read_csv(sys.argv[1]), json.load(open(sys.argv[2]))
started = time.perf_counter()
estimates = raid.run_evaluation(results, frame)["scores"]
seconds = time.perf_counter() - started
print(json.dumps([seconds, [[[each[facet] for facet in sys.argv[3:]], each["auroc"]] for each in estimates]]))
"""


def write_inputs(folder: Path) -> list[Path]:
    """Write labels in RAID's layout, and files of scores. The scores are noise, and measure no detector."""
    random = np.random.default_rng(0)
    source, generation, attack = (each.ravel() for each in np.indices((SOURCES, GENERATIONS + 1, ATTACKS)))
    is_machine = generation > 0
    ids = [str(uuid.UUID(bytes=random.bytes(16))) for _ in source]
    columns = {
        "id": ids,
        "model": np.where(is_machine, np.char.add("model-", (generation % GENERATORS).astype(str)), "human"),
        "decoding": np.where(is_machine, np.where(generation // GENERATORS % 2, "greedy", "sampling"), ""),
        "repetition_penalty": np.where(is_machine, np.where(generation // GENERATORS // 2, "yes", "no"), ""),
        "attack": np.where(attack, np.char.add("attack-", attack.astype(str)), "none"),
        "domain": np.char.add("domain-", (source % DOMAINS).astype(str)),
    }
    pyarrow.csv.write_csv(pa.table(columns), folder / "labels.csv")
    files = [folder / f"detector-{number}.json" for number in range(FILES)]
    for number, file in enumerate(files):
        scores = 1 / (1 + np.exp(1 - random.normal(is_machine * (1 + number / 5 - attack / 20))))
        order = random.permutation(len(ids)).tolist()
        file.write_text(json.dumps([{"id": ids[row], "score": scores[row]} for row in order]))
    return files


def whole_command(folder: Path, files: list[Path]) -> Row:
    breakdowns = ["--by", "domain", "--by", "model", "--by", "attack"]
    data = ["--data", folder / "labels.csv", "--field", "label=model"]
    started = time.perf_counter()
    with (folder / "out.json").open("w") as out:
        process = subprocess.Popen(
            [sys.executable, "-m", "detectboard", "compare", *files, *data, *breakdowns, "--json"], stdout=out
        )
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    assert status == 0
    result = json.loads((folder / "out.json").read_text())
    notes = f"{len(result['detectors'][0]['slices'])} slices; {usage.ru_maxrss / 1e6:.2f} GB at the peak"
    return Row(f"`compare`, {FILES} files of {result['texts']:,} scores", "", None, seconds, "120 s, 2 GB", notes)


def point_values(folder: Path, file: Path) -> Row:
    """Time RAID's slices: every combination of its five facets, with each either fixed or pooled."""
    theirs = subprocess.run(
        [raid_python(), "-c", RAIDS_SIDE, folder / "labels.csv", file, *FACETS],
        text=True,
        capture_output=True,
        check=True,
    )
    their_seconds, their_aurocs = json.loads(theirs.stdout)
    dataset = read_dataset(folder / "labels.csv", Layout({"label": "model"}), None, by=FACETS)
    records = json.loads(file.read_text())
    by = [
        tuple(facet for bit, facet in enumerate(FACETS) if subset >> bit & 1) for subset in range(1, 2 ** len(FACETS))
    ]

    def ours() -> dict:
        score_of = {record["id"]: record["score"] for record in records}
        scores = DetectorScores("ours", np.array([score_of[name] for name in dataset.ids]))
        return compare(dataset, [scores], ReportOptions(by, has_intervals=False))["detectors"][0]

    result, seconds = timed(ours)
    gaps = []
    for values, auroc in their_aurocs:
        key = "/".join(f"{facet}/{value}" for facet, value in zip(FACETS, values, strict=True) if value != "all")
        gaps.append(abs((result["slices"][key] if key else result)["metrics"]["auroc"]["value"] - auroc))
    notes = f"{len(gaps):,} slices; seven metrics against two; AUROC differs by at most {max(gaps):.0e}"
    return Row(f"Point values, {len(dataset):,} scores", "RAID's `run_evaluation`", their_seconds, seconds, "20", notes)


def rows(corpora: Path) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since a child reports its parent's peak memory as its own.
        subprocess.run([sys.executable, "-m", "benchmarks.comparing", folder], check=True)
        files = sorted(folder.glob("detector-*.json"))
        yield whole_command(folder, files)
        yield point_values(folder, files[0])


if __name__ == "__main__":
    write_inputs(Path(sys.argv[1]))
