"""Fitting each estimator with its own library, and copying out the arrays that `estimators` scores with."""

import json
import multiprocessing
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.svm import SVC

from detectors.features.estimators import standardised

PLATT_FOLDS = 5
BACKGROUND_ROWS = 50


def fit(estimator: str, table: np.ndarray, labels: Sequence[int], seed: int, **settings: Any) -> dict[str, Any]:
    """Imputation and scaling are fitted with the estimator, on the training rows alone."""
    medians = np.ma.median(np.ma.masked_invalid(table), axis=0).filled(0)
    filled = np.where(np.isnan(table), medians, table)
    centre, spread = filled.mean(0), np.where(np.ptp(filled, axis=0) > 0, filled.std(0), 1)
    scaling = {"medians": medians, "centre": centre, "spread": spread}
    fitter: Any = {"lr": _logistic, "svm": _kernel, "rf": _forest, "xgboost": _boosted_apart}[estimator]
    return scaling | fitter(standardised(table, scaling), np.array(labels), seed, **settings)


def _logistic(rows: np.ndarray, labels: np.ndarray, seed: int, iterations: int, c: float, balanced: bool) -> Any:
    model = LogisticRegression(C=c, max_iter=iterations, class_weight="balanced" if balanced else None)
    return {"weights": model.fit(rows, labels).coef_[0], "bias": model.intercept_[0]}


def _kernel(rows: np.ndarray, labels: np.ndarray, seed: int, c: float) -> Any:
    model = SVC(C=c, gamma=1 / (rows.shape[1] * (rows.var() or 1)))
    folds = StratifiedKFold(PLATT_FOLDS, shuffle=True, random_state=seed)
    margins = cross_val_predict(model, rows, labels, cv=folds, method="decision_function")
    platt = LogisticRegression().fit(margins[:, None], labels)
    # A falling curve would flip the machine's own scores.
    slope, intercept = (platt.coef_[0, 0], platt.intercept_[0]) if platt.coef_[0, 0] > 0 else (1, 0)
    model.fit(rows, labels)
    return {
        "vectors": model.support_vectors_,
        "weights": slope * model.dual_coef_[0],
        "bias": slope * model.intercept_[0] + intercept,
        "gamma": model.gamma,
        "background": np.random.default_rng(seed).permutation(rows)[:BACKGROUND_ROWS],
    }


def _forest(rows: np.ndarray, labels: np.ndarray, seed: int, trees: int, depth: int, leaf: int, balanced: bool) -> Any:
    weights = "balanced" if balanced else None
    model = RandomForestClassifier(
        trees, max_depth=depth or None, min_samples_leaf=leaf, class_weight=weights, random_state=seed, n_jobs=-1
    )
    return _joined(
        (t.children_left, t.children_right, t.feature, t.threshold, t.value[:, 0, 1] / trees, t.weighted_n_node_samples)
        for t in (tree.tree_ for tree in model.fit(rows, labels).estimators_)
    )


def _boosted_apart(*arguments: Any, **settings: Any) -> Any:
    """Fit XGBoost in a new process. On macOS it crashes in one that holds torch, as each brings its own OpenMP."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_boosted, *arguments, **settings).result()


def _boosted(
    rows: np.ndarray, labels: np.ndarray, seed: int, trees: int, depth: int, rate: float, subsample: float
) -> Any:
    import xgboost

    settings = {"max_depth": depth, "eta": rate, "subsample": subsample, "colsample_bytree": subsample, "seed": seed}
    booster = xgboost.train(
        settings | {"objective": "binary:logistic", "base_score": 0.5}, xgboost.DMatrix(rows, labels), trees
    )

    def arrays(tree: dict[str, Any]) -> tuple[Any, ...]:
        # One array holds a split's threshold or a leaf's value. Rows go left when strictly under the threshold.
        numbers = np.array(tree["split_conditions"], np.float32)
        under = np.nextafter(numbers, np.float32(-np.inf))
        return tree["left_children"], tree["right_children"], tree["split_indices"], under, numbers, tree["sum_hessian"]

    return _joined(map(arrays, json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]))


def _joined(trees: Iterable[tuple[Any, ...]]) -> dict[str, Any]:
    columns = list(zip(*trees, strict=True))
    names = ("left", "right", "feature", "threshold", "value", "cover")
    joined = {name: np.concatenate(column) for name, column in zip(names, columns, strict=True)}
    return joined | {"sizes": list(map(len, columns[0]))}
