"""Fitting each estimator with its own library, and copying out the arrays that `estimators` scores with."""

import json
import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.svm import SVC

from detectors.features.estimators import standardised
from detectors.storage import Arrays

PLATT_FOLDS = 5
BACKGROUND_ROWS = 50


class _Tree(NamedTuple):
    """One tree, with an entry for each node. A row goes left when its feature is at most the threshold."""

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray
    cover: np.ndarray  # the weight of the training rows that reach the node


def fit(estimator: str, table: np.ndarray, labels: Sequence[int], seed: int, **settings: object) -> Arrays:
    """Fit an estimator, with its imputation and scaling, to the training rows. Return the arrays to store."""
    medians = np.ma.median(np.ma.masked_invalid(table), axis=0).filled(0)
    imputed = np.where(np.isnan(table), medians, table)
    scaling = {
        "medians": medians,
        "centre": imputed.mean(0),
        "spread": np.where(np.ptp(imputed, axis=0) > 0, imputed.std(0), 1),
    }
    return scaling | _FITTERS[estimator](standardised(table, scaling), np.array(labels), seed, **settings)


def _fit_logistic(rows: np.ndarray, labels: np.ndarray, seed: int, iterations: int, c: float, balanced: bool) -> Arrays:
    model = LogisticRegression(alpha=1 / c, max_iter=iterations, class_weight="balanced" if balanced else None)
    model.fit(rows, labels)
    return {"weights": model.coef_[0], "bias": model.intercept_[0]}


def _fit_svm(rows: np.ndarray, labels: np.ndarray, seed: int, c: float) -> Arrays:
    """Fit an RBF SVM, and fold a cross-validated Platt scaling into its weights."""
    model = SVC(C=c, gamma=1 / (rows.shape[1] * (rows.var() or 1)))
    folds = StratifiedKFold(PLATT_FOLDS, shuffle=True, random_state=seed)
    margins = cross_val_predict(model, rows, labels, cv=folds, method="decision_function")
    platt = LogisticRegression().fit(margins[:, None], labels)
    # A negative slope would flip the SVM's scores.
    slope, intercept = (platt.coef_[0, 0], platt.intercept_[0]) if platt.coef_[0, 0] > 0 else (1, 0)
    model.fit(rows, labels)
    return {
        "vectors": model.support_vectors_,
        "weights": slope * model.dual_coef_[0],
        "bias": slope * model.intercept_[0] + intercept,
        "gamma": model.gamma,
        "background": np.random.default_rng(seed).permutation(rows)[:BACKGROUND_ROWS],
    }


def _fit_forest(
    rows: np.ndarray, labels: np.ndarray, seed: int, trees: int, depth: int, leaf: int, balanced: bool
) -> Arrays:
    model = RandomForestClassifier(
        n_estimators=trees,
        max_depth=depth or None,
        min_samples_leaf=leaf,
        class_weight="balanced" if balanced else None,
        random_state=seed,
        n_jobs=-1,
    )
    model.fit(rows, labels)
    return _concatenated([_from_sklearn(estimator.tree_, trees) for estimator in model.estimators_])


def _fit_xgboost_in_subprocess(*arguments: Any, **settings: Any) -> Arrays:
    """Fit XGBoost in a new process. On macOS it crashes in one that holds torch, as each brings its own OpenMP."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_fit_xgboost, *arguments, **settings).result()


def _fit_xgboost(
    rows: np.ndarray, labels: np.ndarray, seed: int, trees: int, depth: int, learning_rate: float, subsample: float
) -> Arrays:
    import xgboost

    parameters = {
        "objective": "binary:logistic",
        "base_score": 0.5,
        "max_depth": depth,
        "eta": learning_rate,
        "subsample": subsample,
        "colsample_bytree": subsample,
        "seed": seed,
    }
    booster = xgboost.train(parameters, xgboost.DMatrix(rows, labels), num_boost_round=trees)
    model = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    return _concatenated([_from_xgboost(tree) for tree in model["trees"]])


def _from_sklearn(tree: Any, forest_size: int) -> _Tree:
    return _Tree(
        left=tree.children_left,
        right=tree.children_right,
        feature=tree.feature,
        threshold=tree.threshold,
        value=tree.value[:, 0, 1] / forest_size,
        cover=tree.weighted_n_node_samples,
    )


def _from_xgboost(tree: dict[str, list[float]]) -> _Tree:
    # One array holds a split's threshold or a leaf's value. Rows go left when strictly under the threshold.
    conditions = np.array(tree["split_conditions"], np.float32)
    return _Tree(
        left=np.array(tree["left_children"]),
        right=np.array(tree["right_children"]),
        feature=np.array(tree["split_indices"]),
        threshold=np.nextafter(conditions, np.float32(-np.inf)),
        value=conditions,
        cover=np.array(tree["sum_hessian"]),
    )


def _concatenated(trees: list[_Tree]) -> Arrays:
    """Lay the trees' nodes end to end. `sizes` says how many belong to each tree."""
    columns = zip(*trees, strict=True)
    arrays = {name: np.concatenate(column) for name, column in zip(_Tree._fields, columns, strict=True)}
    arrays["sizes"] = np.array([len(tree.left) for tree in trees])
    return arrays


_FITTERS: dict[str, Callable[..., Arrays]] = {
    "lr": _fit_logistic,
    "svm": _fit_svm,
    "rf": _fit_forest,
    "xgboost": _fit_xgboost_in_subprocess,
}
