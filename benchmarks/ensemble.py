"""Fitting `builtin:ensemble`, and setting it beside other built-ins on texts that it was not fitted on.

python -m benchmarks.ensemble CORPORA    writes detectors/likelihood/ensemble.json
"""

import csv
from pathlib import Path

import pyarrow.compute as pc

from benchmarks import inputs
from detectors.examples import Labelled

SUITE, DOMAIN, GENERATOR = pc.field("suite"), pc.field("domain"), pc.field("generator")
HUMAN = pc.field("label") == 0
NEW_GENERATORS = ["claude-3-opus-20240229", "claude-3-sonnet-20240229", "gemini-1.5-pro"]

# Parts of the corpora release, each with the most texts to take of a class.
FITTED_ON = [(SUITE == "eli5", 300), ((SUITE == "cross-llm") & (DOMAIN == "xsum"), 160)]
LEFT_OUT = {
    "HC3": (SUITE == "hc3", 100),
    "Student essays": ((DOMAIN == "essays") & (HUMAN | (pc.field("attack") == "L0")), 60),
    "Stories and abstracts": (DOMAIN.isin(["writing", "pubmed"]) & (HUMAN | GENERATOR.isin(NEW_GENERATORS)), 120),
}
NON_NATIVE = (DOMAIN == "non-native", 100)


def sample(corpora: Path, split: str, where: pc.Expression, per_class: int) -> Labelled:
    return inputs.release("corpora", corpora).labelled(split, where).balanced_sample(per_class, seed=1)


def apt_eval(corpora: Path) -> Labelled:
    """Return APT-Eval's 300 human and 300 machine texts, as published."""
    with (corpora / "apt-eval/data/merged_mgt_hwt_data.csv").open(encoding="utf-8", newline="") as file:
        records = list(csv.DictReader(file))
    texts = [record["generation"] for record in records]
    return Labelled(texts, [int(record["model"] != "human") for record in records], texts)
