"""The usual way to score a detector: `python -m benchmarks.usual_script MODEL TEXTS.csv [DTYPE BATCH]`.

It prints the AUROC of the model's first class, and computes no interval.
"""

import csv
import sys
from pathlib import Path

import transformers
from sklearn.metrics import roc_auc_score

if __name__ == "__main__":
    model, data, *tuning = sys.argv[1:]
    options = {"dtype": tuning[0], "batch_size": int(tuning[1])} if tuning else {}
    with Path(data).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    pipeline = transformers.pipeline("text-classification", model, **options)
    outputs = pipeline([row["text"] for row in rows], truncation=True, top_k=None)
    machine = pipeline.model.config.id2label[0]
    scores = [next(each["score"] for each in classes if each["label"] == machine) for classes in outputs]
    print(roc_auc_score([int(row["label"]) for row in rows], scores))
