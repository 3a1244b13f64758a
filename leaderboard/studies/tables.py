"""A study's findings, arranged as the page and the API show them."""

from statistics import fmean
from typing import Any

from detectors.registry import BUILTINS
from evaluator.studies.shift import correlation
from evaluator.studies.steps import EMBEDDINGS
from leaderboard.studies.models import Study

DISTANCES = {"kl": "KL", "wasserstein": "Wasserstein-2", "frechet": "Fréchet"}


def tables_of(study: Study) -> dict[str, Any]:
    """A matrix's rows are what was trained on, and its columns what was tested on."""
    titles = {suite.name: suite.title for suite in study.release.suites if suite.ranked}
    found = {step: outcome for step, outcome in study.outcomes.items() if "failed" not in outcome}
    domains = [
        _matrix(
            BUILTINS[name].title, {s: found[f"{name}/{s}"]["suites"] for s in titles if f"{name}/{s}" in found}, titles
        )
        for name in study.baselines
    ]
    generators = [
        _matrix(BUILTINS[f"embedding-{estimator}"].title, rows, {})
        for estimator, rows in sorted(found.get(EMBEDDINGS, {}).get("matrix", {}).items())
    ]
    return {
        "steps_left": len(study.steps_left),
        "failed": {step: outcome["failed"] for step, outcome in study.outcomes.items() if step not in found},
        "domains": [matrix for matrix in domains if matrix["rows"]],
        "generators": [matrix for matrix in generators if matrix["rows"]],
        "shift": _shift(study, found, *next(iter(titles.items()))),
    }


def _matrix(title: str, rows: dict[str, dict[str, Any]], titles: dict[str, str]) -> dict[str, Any]:
    columns = list(titles) or sorted({name for row in rows.values() for name in row}, key=str.lower)
    return {
        "title": title,
        "columns": [titles.get(name, name) for name in columns],
        "rows": [
            {"name": titles.get(name, name), "cells": [rows[name][column] for column in columns]}
            for name in (rows if titles else sorted(rows, key=str.lower))
        ],
    }


def _shift(study: Study, found: dict[str, Any], source: str, title: str) -> dict[str, Any] | None:
    """The drop is from each baseline's own AUROC on the source suite, and is averaged over the baselines."""
    trained = {
        name: found[step] for name in study.baselines if "generators" in found.get(step := f"{name}/{source}", {})
    }
    spaces = [(BUILTINS[name].title, outcome["shift"]) for name, outcome in trained.items() if "shift" in outcome]
    space, distances = spaces[-1] if spaces else ("MiniLM", found.get(EMBEDDINGS, {}).get("shift"))
    if not (trained and distances):
        return None

    def drop(generator: str) -> float:
        return fmean(o["suites"][source]["value"] - o["generators"][generator]["value"] for o in trained.values())

    rows = [{"generator": name, "drop": round(drop(name), 4), **each} for name, each in distances.items()]
    rows.sort(key=lambda row: row["wasserstein"])
    drops = [row["drop"] for row in rows]
    return {
        "source": title,
        "space": space,
        "detectors": [BUILTINS[name].title for name in trained],
        "rows": rows,
        "spearman": {key: correlation([row[key] for row in rows], drops) for key in DISTANCES},
    }
