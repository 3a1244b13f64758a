"""Each feature through each interface that offers it, on a small input and on one about ten times the size.

The detector is TF-IDF, whose own work is slight, so that the time is the product's. Each row's notes give the small
input's time, which shows whether the work grows faster than its input.
"""

import csv
import json
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import httpx2

from benchmarks import inputs
from benchmarks.board import fill
from benchmarks.deployment import Deployment
from benchmarks.table import Row, timed
from evaluator.release.folder import Release

# What was done, and its seconds.
Timings = Iterator[tuple[str, float]]

DOWNLOADS = ("report.html", "scores.csv")
HAND_OUT = """
from leaderboard.workflows.handing_out import hand_out
Release.objects.update(is_task=True, is_current=False)
hand_out(Release.objects.get(), User.objects.get(username="bench"))
"""
FINISH = """
from leaderboard.workflows import shared_tasks
shared_tasks.close(Release.objects.get()), shared_tasks.finish_due()
"""


def seconds_of(work: Callable[..., object], *arguments: object) -> float:
    return timed(lambda: work(*arguments))[1]


def on_own_texts(corpora: Path, count: int) -> Timings:
    """The commands, a Python twin and a private test, on texts of the corpora release."""
    folder, table = inputs.scratch(), inputs.release("corpora", corpora).table("test", ["text", "label", "domain"])
    records = sorted({row["text"]: row for row in table.to_pylist()}.values(), key=lambda row: _hash(row["text"]))
    data, trained, scores = folder / "texts.csv", folder / "tfidf", folder / "scores.csv"
    with data.open("w", encoding="utf-8", newline="") as file:
        (writer := csv.DictWriter(file, table.column_names)).writeheader()
        writer.writerows(records[:count])

    with Deployment(inputs.release("starter", corpora), baselines=("tfidf",)) as site:
        report = ["--by", "domain", "--report", folder / "report.html"]
        for command, *arguments in (
            ["train", "tfidf", "--out", trained],
            ["score", trained, "--out", scores],
            ["evaluate", trained, *report],
            ["compare", trained, scores, "builtin:random", "--by", "domain"],
            ["explain", trained],
        ):
            yield f"`{command}`", seconds_of(site.run, command, *arguments, "--data", data)
        script = f"import detectboard; detectboard.evaluate({str(trained)!r}, {str(data)!r}, by='domain')"
        yield (
            "`evaluate` in Python",
            seconds_of(subprocess.check_output, [sys.executable, "-W", "ignore", "-c", script]),
        )

        def private_test() -> str:
            fields = {"entry": "builtin:tfidf", "by": "domain"}
            path = "tests/" + site.api.json("tests", "POST", data=fields, files={"files": data.open("rb")})["id"]
            while (found := site.api.json(path))["state"] != "done":
                assert found["state"] != "failed", found["error"]
                time.sleep(0.25)
            return path

        path, seconds = timed(private_test)
        yield "A private test, through the API and a worker", seconds
        yield "Its report and scores", sum(seconds_of(site.api.text, f"{path}/{name}") for name in DOWNLOADS)


def on_a_shared_task(release: Release) -> Timings:
    """A task that takes prediction files, from its audit to its export."""
    folder, name = inputs.scratch(), release.manifest.name
    with Deployment(release) as site:
        yield "`release audit`", seconds_of(site.run, "release", "audit", release.folder)
        site.shell(HAND_OUT)
        yield "`texts`", seconds_of(site.run_as_client, "texts", name, "--out", folder / "texts")
        rows = [json.loads(line) for file in (folder / "texts").iterdir() for line in file.read_bytes().splitlines()]
        predictions = [{"id": row["id"], "score": _hash(row["text"]) / 2**32} for row in rows]
        (file := folder / "predictions.json").write_text(json.dumps(predictions))
        submit = ["submit", file, "--release", name, "--wait"]
        yield "`submit` of a prediction file, until it ranks", seconds_of(site.run_as_client, *submit)
        site.shell(FINISH)
        yield "`release export`", seconds_of(site.run, "release", "export", name, "--out", folder / "results")


def on_a_board(corpora: Path, entries: int) -> Timings:
    """First requests for pages, which nothing has cached, and then a backup of the board."""
    with Deployment(inputs.release("starter", corpora), workers=0) as site:
        fill(site, entries)
        first, second = (entry["id"] for entry in site.api.json("leaderboard?page=1")["entries"][:2])
        pair = f"entry={first}&entry={second}"
        with httpx2.Client(base_url=site.url, timeout=300) as client:
            for title, path in {
                "The board's page": "/",
                "Its false accusations": "/?view=accusations",
                "Its plots": "/?view=plots",
                "An entry's page": f"/entries/{first}/",
                "The page that compares two": f"/compare/?{pair}",
                "A release's card": "/releases/starter/",
                "An entry, through the API": f"/api/v1/entries/{first}",
                "A comparison, through the API": f"/api/v1/compare?{pair}",
                "The board as CSV": "/api/v1/leaderboard/export?format=csv",
            }.items():
                yield title, seconds_of(lambda path=path: client.get(path).raise_for_status())
        yield "`board`", seconds_of(site.run, "board", "--server", site.url)
        yield "`backup`", seconds_of(site.run, "backup", backup := inputs.scratch() / "backup.zip")
    site.environment["DETECTBOARD_HOME"] = str(inputs.scratch())
    yield "`restore`", seconds_of(site.run, "restore", backup)


def rows(corpora: Path) -> Iterator[Row]:
    releases = [inputs.release(name, corpora) for name in ("starter", "corpora")]
    for timings, sizes, (small_title, large_title) in (
        (partial(on_own_texts, corpora), (1000, 10_000), ("1,000", "10,000 texts")),
        (on_a_shared_task, releases, ("the starter", "the corpora release")),
        (partial(on_a_board, corpora), (100, 1000), ("100", "1,000 entries")),
    ):
        small = dict(timings(sizes[0]))
        for work, seconds in timings(sizes[1]):
            yield Row(f"{work}: {large_title}", "", None, seconds, "", f"{small[work]:.3g} s for {small_title}")


def _hash(text: str) -> int:
    return zlib.crc32(text.encode())
