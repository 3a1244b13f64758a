"""Train on HC3 twice: by the paper's protocol, leaks included, and by ours.

    python -m benchmarks.reproduce.protocols SOURCES --out DIR [--most-texts N] [--most-tokens N] [NAME ...]

The first should come close to the paper's figure, which shows that a built-in is what the paper describes. The second
is what the detector is worth on questions that it has not seen. A second run goes on where the first stopped.
"""

import argparse
import json
import random
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.model_selection import train_test_split

from benchmarks import direct
from benchmarks.reproduce import published
from benchmarks.reproduce.conditions import ALL, SEED, Budget, Corpus, built_release, corpora
from benchmarks.reproduce.figures import figures, with_interval
from benchmarks.table import timed
from detectors.builtin import Options
from detectors.examples import Examples, Labelled
from detectors.registry import BUILTINS
from evaluator.packages.builtins import pin_builtin

NAMES = ("cnn", "distilbert", "roberta", "stylometric-xgboost")
PAPERS, OURS = "The paper's protocol", "Ours"
TESTED = 1000
LENGTH_TOLERANCE = 0.2
# The paper's encoders take over 1,000 steps on 33,000 texts. With a tenth of the texts, the steps must be smaller
# batches at a higher rate. Our protocol leaves half as many texts again, so it takes them twice.
FINE_TUNING: dict[str, Options] = {
    PAPERS: {"batch": 16, "rate": 5e-5, "epochs": 1},
    OURS: {"batch": 16, "rate": 5e-5, "epochs": 2},
}


def first_answers(folder: Path) -> list[tuple[str, str]]:
    """Return the first human and the first ChatGPT answer to each question of HC3, untouched."""
    records = [json.loads(line) for file in sorted(folder.glob("*.jsonl")) for line in file.open(encoding="utf-8")]
    triples = dict.fromkeys(
        (record["question"], record["human_answers"][0], record["chatgpt_answers"][0])
        for record in records
        if record["human_answers"] and record["chatgpt_answers"]
    )
    return [(human, machine) for _, human, machine in triples if human.strip() and machine.strip()]


def by_papers_protocol(pairs: list[tuple[str, str]]) -> Corpus:
    """Match lengths with replacement and then split by row, so that one machine text may be on both sides."""
    generator = random.Random(SEED)
    machine_words = [(machine, len(machine.split())) for _, machine in pairs]
    texts: list[str] = []
    for human, _ in pairs:
        words = len(human.split())
        if matches := [text for text, count in machine_words if abs(count - words) <= LENGTH_TOLERANCE * words]:
            texts += [human, generator.choice(matches)]
    rows = range(len(texts))
    whole = Labelled(texts, [row % 2 for row in rows], [str(row) for row in rows])
    train, test = train_test_split(list(rows), test_size=0.2, stratify=whole.labels, random_state=SEED)
    return Corpus(Examples(whole.take(train)), whole.take(test))


def leaked_share(corpus: Corpus) -> float:
    """Return the share of the machine texts in the test split that are in the train split too."""
    seen = set(corpus.examples.train.texts)
    machine = [text for text, label in zip(corpus.test.texts, corpus.test.labels, strict=True) if label]
    return sum(text in seen for text in machine) / len(machine)


def run(name: str, protocol: str, corpus: Corpus, most_texts: int, most_tokens: int) -> dict[str, Any]:
    spec, (examples, test) = pin_builtin(name), corpus.within(Budget(train=most_texts, test=TESTED))
    settings = FINE_TUNING[protocol] | {"tokens": most_tokens} if BUILTINS[name].family == "Encoder" else {}
    with tempfile.TemporaryDirectory() as folder:
        trained = direct.train(spec, examples, Path(folder), **settings)
        return figures(direct.build(spec, Path(folder), trained), test) | {"trained": len(examples.train.texts)}


def main(sources: Path, out: Path, most_texts: int, most_tokens: int, names: list[str]) -> None:
    data = {
        PAPERS: by_papers_protocol(first_answers(sources / "hc3")),
        OURS: corpora(built_release("corpora", sources, out))["hc3"],
    }
    for protocol, corpus in data.items():
        count = len(corpus.examples.train.texts)
        print(
            f"{protocol}: {count:,} texts to train on, which hold {leaked_share(corpus):.0%} of the machine test texts."
        )
    print(f"\n| Detector | Published | {' | '.join(data)} |\n|---|---|---|---|", flush=True)
    for name in names or NAMES:
        cells = []
        for number, protocol in enumerate(data):
            if not (file := out / f"{name}.protocol-{number}.json").exists():
                result, seconds = timed(partial(run, name, protocol, data[protocol], most_texts, most_tokens))
                file.write_text(json.dumps(result | {"seconds": seconds}, indent=1))
            cells.append(with_interval(json.loads(file.read_text())["auroc"]))
        print(f"| `{name}` | {published.AUROC[name][0]} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--most-texts", type=int, default=ALL, help="Train on no more than this many.")
    parser.add_argument("--most-tokens", type=int, default=512, help="An encoder reads this much of each text.")
    parser.add_argument("names", nargs="*", metavar="NAME")
    main(**vars(parser.parse_intermixed_args()))
