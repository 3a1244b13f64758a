"""Fitting `builtin:ensemble`, and setting it beside other built-ins on texts that it was not fitted on.

python -m benchmarks.ensemble fit CORPORA      writes detectors/likelihood/ensemble.json
python -m benchmarks.ensemble test CORPORA     prints the table in docs/detectors.md
"""

import argparse
import csv
import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.compute as pc
from sklearn.linear_model import LogisticRegression

from benchmarks import direct, inputs
from detectors.examples import Examples, Labelled
from detectors.likelihood import ensemble
from detectors.likelihood.methods import ensemble_signals, needs_of
from evaluator.metrics.bootstrap import measure
from evaluator.metrics.scale import ScoreScale
from evaluator.packages.builtins import pin_builtin

SUITE, DOMAIN, GENERATOR = pc.field("suite"), pc.field("domain"), pc.field("generator")
HUMAN = pc.field("label") == 0
NEW_GENERATORS = ["claude-3-opus-20240229", "claude-3-sonnet-20240229", "gemini-1.5-pro"]

# Parts of the corpora release, each with the most texts to take of a class.
FITTED_ON = [(SUITE == "eli5", 200), ((SUITE == "cross-llm") & (DOMAIN == "xsum"), 120)]
LEFT_OUT = {
    "HC3": (SUITE == "hc3", 100),
    "Student essays": ((DOMAIN == "essays") & (HUMAN | (pc.field("attack") == "L0")), 50),
    "Stories and abstracts": (DOMAIN.isin(["writing", "pubmed"]) & (HUMAN | GENERATOR.isin(NEW_GENERATORS)), 100),
}
NON_NATIVE = (DOMAIN == "non-native", 100)
# The strength of the penalty on the weights. The signals say much the same, so a weak one gives large, opposed weights.
ALPHA = 3.0
DETECTORS = ("ensemble", "binoculars", "fast-detectgpt", "log-rank", "gltr", "perplexity", "openai-roberta", "tfidf")
FALSE_ALARMS = 0.05


def sample(corpora: Path, split: str, where: pc.Expression, per_class: int) -> Labelled:
    return inputs.release("corpora", corpora).labelled(split, where).balanced_sample(per_class, seed=1)


def apt_eval(corpora: Path) -> Labelled:
    """Return APT-Eval's 300 human and 300 machine texts, as published."""
    with (corpora / "apt-eval/data/merged_mgt_hwt_data.csv").open(encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file))
    texts = [record["generation"] for record in records]
    return Labelled(texts, [int(record["model"] != "human") for record in records], texts)


def fitted_on(corpora: Path) -> Labelled:
    parts = [sample(corpora, "train", *part) for part in FITTED_ON]
    return Labelled(*([each for part in column for each in part] for column in zip(*parts, strict=True)))


def fit(corpora: Path) -> ensemble.Fit:
    """Fit the ensemble on texts of which half are human."""
    texts, labels, _ = fitted_on(corpora)
    detector = direct.build(pin_builtin("ensemble"), inputs.scratch(), precision="fp32")
    signals = list(map(ensemble_signals, detector.backbone.read(texts, needs_of(["ensemble"]), past_end=True), texts))
    table = np.array([list(row.values()) for row in signals])
    means, deviations = table.mean(0), table.std(0)
    model = LogisticRegression(alpha=ALPHA).fit(ensemble.standardised(table, means, deviations), labels)
    numbers = np.column_stack([means, deviations, model.coef_[0]]).round(5).tolist()
    terms = {
        name: ensemble.Term(mean=mean, deviation=deviation, weight=weight)
        for name, (mean, deviation, weight) in zip(signals[0], numbers, strict=True)
    }
    return ensemble.Fit(intercept=round(float(model.intercept_[0]), 5), terms=terms)


def load(name: str, corpora: Path) -> Any:
    """Build a detector in fp32. One that learns is trained on the texts that the ensemble was fitted on."""
    spec, scratch = pin_builtin(name), inputs.scratch()
    trained = direct.train(spec, Examples(fitted_on(corpora)), scratch) if spec.trains else None
    return direct.build(spec, scratch, trained, "fp32")


def test(corpora: Path) -> None:
    """Print each detector's AUROCs, and the non-native essays that it flags at 5% of the left-out human texts."""
    sets = {title: sample(corpora, "test", *part) for title, part in LEFT_OUT.items()} | {"APT-Eval": apt_eval(corpora)}
    essays = sample(corpora, "test", *NON_NATIVE).texts
    print(f"| | {' | '.join(LEFT_OUT)} | Their mean | APT-Eval | Brier there | Non-native flagged, of {len(essays)} |")
    for name in DETECTORS:
        detector, passes = load(name, corpora), direct.shared_pass(pin_builtin(name))
        scale = ScoreScale(getattr(detector, "scale", "probability"), getattr(detector, "higher_is_machine", True))
        figures, humans = {}, []
        for title, (texts, labels, _) in sets.items():
            scores, is_machine = np.array(direct.in_calls(detector, texts, passes)), np.array(labels)
            figures[title] = measure(is_machine, scale.oriented(scores), scale.probabilities(scores)).values
            if title in LEFT_OUT:
                humans += scale.oriented(scores)[is_machine == 0].tolist()
        aurocs = [figures[title][0] for title in LEFT_OUT]
        auroc, _, _, brier, _ = figures["APT-Eval"]
        threshold = np.quantile(humans, 1 - FALSE_ALARMS)
        flagged = (scale.oriented(np.array(direct.in_calls(detector, essays, passes))) > threshold).sum()
        cells = ["" if np.isnan(value) else f"{value:.3f}" for value in (*aurocs, np.mean(aurocs), auroc, brier)]
        print(f"| `{name}` | {' | '.join(cells)} | {flagged} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["fit", "test"])
    parser.add_argument("corpora", type=lambda folder: Path(folder).resolve())
    arguments = parser.parse_args()
    if arguments.step == "fit":
        ensemble.FILE.write_text(json.dumps(fit(arguments.corpora), indent=2) + "\n")
    else:
        test(arguments.corpora)
