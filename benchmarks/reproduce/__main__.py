"""Train on one corpus and test on the other, and test on a held-out generator, for every built-in.

    python -m benchmarks.reproduce SOURCES --out DIR [--recipe corpora] [--whole] [NAME ...]

Each member's figures are kept in DIR, so a second run goes on where the first stopped.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch

from benchmarks import direct
from benchmarks.reproduce import published
from benchmarks.reproduce.conditions import CELLS, Corpus, budget, built_release, corpora
from benchmarks.reproduce.figures import figures, with_interval
from benchmarks.table import timed
from detectors.registry import BUILTINS
from evaluator.errors import Failure, InputError
from evaluator.packages.builtins import pin_builtin

STAND_INS = {"openai-community/gpt2-xl": "openai-community/gpt2-medium"}


def run(name: str, data: dict[str, Corpus], *, whole: bool) -> dict[str, Any]:
    member, limits = BUILTINS[name], budget(name, whole=whole)
    stand_ins = [] if whole else [STAND_INS[model] for model in member.models[:1] if model in STAND_INS]
    if member.is_endpoint:
        raise InputError("It needs an endpoint.")
    if member.large and not (whole or stand_ins or name == "judge-cot"):
        raise InputError("It needs a GPU.")
    spec, cells = pin_builtin(name, stand_ins), {}
    # 16 bits would reorder a small judge's scores, which differ little between texts.
    precision = "fp32" if name in ("judge-zero-shot", "judge-few-shot") else "fastest"
    for source, corpus in data.items():
        examples = corpus.within(limits).examples
        with tempfile.TemporaryDirectory() as folder:
            trained = (
                direct.train(spec, examples, Path(folder), shares=True, **limits.settings) if spec.trains else None
            )
            detector = direct.build(spec, Path(folder), trained, precision)
            for cell, (origin, target) in CELLS.items():
                if origin == source and (origin == target or (trained and not member.is_judge)):
                    cells[cell] = figures(detector, data[target].within(limits).test, direct.shared_pass(spec))
                    cells[cell]["trained"] = len(examples.train.texts) if trained else 0
    return {"cells": cells, "stand_ins": stand_ins}


def row(name: str, result: dict[str, Any]) -> str:
    cells, texts = result.get("cells", {}), []
    for cell, theirs in zip(CELLS, (*published.AUROC.get(name, [None] * 4), None), strict=True):
        auroc = cells.get(cell, {}).get("auroc")
        ours = with_interval(auroc) if auroc else "" if cells else "not run"
        texts.append(ours + (f" ({theirs})" if theirs else ""))
    accuracy, theirs = cells.get("Held out", {}).get("accuracy"), published.HELD_OUT_ACCURACY.get(name)
    texts.append(("" if accuracy is None else f"{accuracy:.3f}") + (f" ({theirs})" if theirs else ""))
    return f"| `{name}` | {' | '.join(texts)} |"


def main(sources: Path, out: Path, recipe: str, whole: bool, names: list[str]) -> None:
    data, results = corpora(built_release(recipe, sources, out)), {}
    for name in names or BUILTINS:
        if not (file := out / f"{name}.json").exists():
            try:
                result, seconds = timed(lambda name=name: run(name, data, whole=whole or torch.cuda.is_available()))
            except (InputError, Failure) as error:
                results[name] = {"why": str(error)}
                continue
            file.write_text(json.dumps(result | {"seconds": seconds}, indent=1))
        results[name] = json.loads(file.read_text())
        print(row(name, results[name]), f"{results[name]['seconds']:.0f} s", file=sys.stderr, flush=True)
    print(f"| Detector | {' | '.join(CELLS)} | Held out, accuracy |\n{'|---' * (len(CELLS) + 2)}|")
    shown = (
        name
        for name, result in results.items()
        if "cells" in result or name in published.AUROC | published.HELD_OUT_ACCURACY
    )
    print(*(row(name, results[name]) for name in shown), "", sep="\n")
    for name, result in results.items():
        if "why" in result:
            print(f"Not run: {name}. {result['why']}")
        elif result["stand_ins"]:
            print(f"{name} ran with {result['stand_ins'][0]} as its first model.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--recipe", default="corpora", choices=["corpora", "official"])
    parser.add_argument("--whole", action="store_true", help="No subsample, as on a GPU.")
    parser.add_argument("names", nargs="*", metavar="NAME")
    main(**vars(parser.parse_intermixed_args()))
