"""Detectboard's metrics on the score files that Fast-DetectGPT's authors published, beside their own figures.

python -m benchmarks.published_scores FOLDER
"""

import json
import sys
from pathlib import Path

import numpy as np

from evaluator.metrics.bootstrap import measure


def differences(file: Path) -> np.ndarray:
    """EER and FPR@95 are read off their ROC curve, and average precision off their precision-recall curve."""
    run = json.loads(file.read_bytes())
    human, machine = run["predictions"]["real"], run["predictions"]["samples"]
    ours = measure(np.repeat([0, 1], [len(human), len(machine)]), np.array(human + machine)).values
    fpr, tpr = (np.array(run["metrics"][name]) for name in ("fpr", "tpr"))
    precision, recall = (np.array(run["pr_metrics"][name]) for name in ("precision", "recall"))
    theirs = [run["metrics"]["roc_auc"], -np.diff(recall) @ precision[:-1], np.interp(1, fpr + tpr, fpr)]
    return np.abs(ours[[0, 1, 2, 4]] - [*theirs, fpr[tpr >= 0.95].min()])


if __name__ == "__main__":
    table = np.array([differences(file) for file in Path(sys.argv[1]).glob("*.json")])
    for name, largest in zip(("AUROC", "AUPRC", "EER", "FPR@95"), table.max(axis=0), strict=True):
        print(f"{name}: largest difference {largest:.1e} over {len(table)} runs")
