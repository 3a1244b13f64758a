"""Every family of baselines but the judges, through the queue, on a sample of the corpora release. Then Try a text.

    python -m benchmarks.full_board CORPORA --home FOLDER

keeps the board, for `DETECTBOARD_HOME=FOLDER detectboard web` to show.
"""

import argparse
import re
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import httpx2

from benchmarks import inputs
from benchmarks.deployment import Deployment
from benchmarks.table import HEADINGS, Row, timed
from evaluator import fixtures
from evaluator.building.build import build_release
from evaluator.building.context import BuildContext
from evaluator.building.recipe import read_recipe
from evaluator.release.folder import Release

# For each suite, the sources that are kept, and the groups that are drawn from each.
SAMPLE = {
    "hc3": {"hc3": 200},
    "eli5": {"eli5-llama": 200},
    "cross-llm": {"glimpse": 170},
    "fairness": {"toefl": 100},
}
# Those in one tuple share a pass.
SHARERS = [
    ("embedding-lr", "embedding-rf", "embedding-svm"),
    ("stylometric-lr", "stylometric-rf", "stylometric-xgboost"),
    ("perplexity", "log-rank", "gltr", "fast-detectgpt", "perplexity-rank", "perplexity-minmax", "perplexity-sigmoid"),
    ("binoculars", "ensemble"),
]
OTHERS = ("random", "tfidf", "classical-rf", "cnn", "openai-roberta", "distilbert", "roberta-sentinel")
TRIED_WORDS, TRIES = 300, 5

ENTER = """
import time
from leaderboard.workflows import baselines
for name in {names}:
    baselines.enter_chosen(release := Release.current(), [name])
    while baselines.unfinished(release).exists():
        time.sleep(0.5)
    run = release.runs.get(submission__builtin=name)
    assert run.state == "ranked", (name, run.reason, run.detail)
    print("ranked", name, run.pk, (run.finished_at - run.created_at).total_seconds())
"""


def sampled_release(corpora: Path) -> Release:
    recipe = read_recipe(fixtures.RECIPES["corpora"])
    sizes = {source: groups for sources in SAMPLE.values() for source, groups in sources.items()}
    changes = {
        "name": "corpora-sample",
        "title": "A sample of public corpora",
        "held_out": [name for name in recipe.held_out if name.startswith(("claude", "gemini"))],
        "sources": {name: recipe.sources[name].model_copy(update={"sample": size}) for name, size in sizes.items()},
        "suites": [
            suite.model_copy(update={"sources": list(SAMPLE[suite.name]), "description": ""})
            for suite in recipe.suites
            if suite.name in SAMPLE
        ],
    }
    folder = inputs.scratch()
    return build_release(
        recipe.model_copy(update=changes), folder / "release", BuildContext(b"benchmarks", corpora, folder)
    )


def seconds_to_a_verdict(site: Deployment, run: int, text: str) -> float:
    """Send a text as a browser does, and look for the verdict as often as its page does."""
    with httpx2.Client(base_url=site.url, follow_redirects=True) as browser:
        token = re.findall(r'csrfmiddlewaretoken" value="(\w+)', browser.get("/try/").text)[0]

        def ask() -> None:
            page = browser.post("/try/", data={"text": text, "detectors": run, "csrfmiddlewaretoken": token})
            while "every 250ms" in page.raise_for_status().text:
                time.sleep(0.25)
                page = browser.get(page.url)

        return timed(ask)[1]


def rows(corpora: Path, **settings: str) -> Iterator[Row]:
    release = sampled_release(corpora)
    names = [*OTHERS, *(name for sharers in SHARERS for name in sharers)]
    with Deployment(release, **settings) as site:
        ranked = re.findall(r"ranked (\S+) (\d+) (\S+)", site.shell(ENTER.format(names=names)))
        seconds, runs = {name: float(time) for name, _, time in ranked}, {name: int(run) for name, run, _ in ranked}
        four = SHARERS[2][:4]
        together = sum(seconds[name] for name in four)
        notes = f"{together / seconds[four[0]]:.2f} times the time of one"
        yield Row("Four likelihood baselines", f"`{four[0]}`", seconds[four[0]], together, "0.67", notes)
        apart = sum(len(sharers) * seconds[sharers[0]] for sharers in SHARERS)
        together = sum(seconds[name] for sharers in SHARERS for name in sharers)
        yield Row("All that share a pass", "Each as long as the first of its pass", apart, together, "2.5")

        site.start("worker", "--queue", "trials")
        site.wait_until_idle()
        texts, _ = inputs.essays(corpora, 1 + TRIES, TRIED_WORDS)
        for name in ("tfidf", "openai-roberta", "ensemble"):
            loading, *waits = [seconds_to_a_verdict(site, runs[name], text) for text in texts]
            notes = f"The first, which loads it, takes {loading:.1f} s. Each follows the last one's verdict at once"
            yield Row(f"Try a text, {TRIED_WORDS} words, `{name}`", "", None, statistics.median(waits), "1 s", notes)
            site.wait_until_idle()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--home", type=Path, required=True)
    arguments = parser.parse_args()
    print(HEADINGS)
    for row in rows(arguments.corpora.resolve(), DETECTBOARD_HOME=str(arguments.home.resolve())):
        print(row, flush=True)
