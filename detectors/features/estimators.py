"""Fitted estimators as plain arrays. Each scores standardised rows, and gives one row's SHAP values."""

from functools import cached_property
from typing import Any

import numpy as np

from detectors.storage import Arrays

# The arrays that the shap library wants of a tree, each with its stored name.
SHAP_ARRAYS = {
    "children_left": "left",
    "children_right": "right",
    "children_default": "left",
    "features": "feature",
    "thresholds": "threshold",
    "values": "value",
    "node_sample_weight": "cover",
}


def standardised(table: np.ndarray, arrays: Arrays) -> np.ndarray:
    """Fill in missing features with the training medians, and scale each column as it was scaled in training."""
    return (np.where(np.isnan(table), arrays["medians"], table) - arrays["centre"]) / arrays["spread"]


class Linear:
    """A logistic regression, which scores in logits."""

    def __init__(self, arrays: Arrays) -> None:
        self.weights = arrays["weights"]
        self.bias = float(arrays["bias"])

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return (rows * self.weights).sum(1) + self.bias

    def shap(self, row: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the base value and exact SHAP values, against the training mean, which standardising made zero."""
        return self.bias, row * self.weights


class RbfSvm:
    """An RBF support vector machine, with its Platt scaling folded into the weights."""

    def __init__(self, arrays: Arrays) -> None:
        self.support_vectors = arrays["vectors"]
        self.squared_norms = (self.support_vectors**2).sum(1)
        self.weights = arrays["weights"]
        self.bias = float(arrays["bias"])
        self.gamma = float(arrays["gamma"])
        self.background = arrays["background"]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        distances = (rows**2).sum(1, keepdims=True) + self.squared_norms - 2 * rows @ self.support_vectors.T
        return np.exp(-self.gamma * distances) @ self.weights + self.bias

    def shap(self, row: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the base value and SHAP values estimated by permutation sampling.

        From each background row, the features are switched to `row`'s in a random order and in its reverse.
        """
        generator = np.random.default_rng(0)
        size = len(row)
        values = np.zeros(size)
        for background_row in self.background:
            order = generator.permutation(size)
            for switch_step in (order, size - 1 - order):
                is_switched = switch_step < np.arange(size + 1)[:, None]
                values += np.diff(self(np.where(is_switched, row, background_row)))[switch_step]
        return float(self(self.background).mean()), values / (2 * len(self.background))


class Trees:
    """An ensemble of trees, which scores a row by the sum of the leaves that it reaches.

    The arrays may come from a submitter, so it checks that a node's children come after it: then every walk ends.
    """

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        sizes = arrays["sizes"]
        nodes = np.arange(len(arrays["left"]))
        self.roots = np.cumsum(sizes) - sizes
        self.is_leaf = arrays["left"] < 0
        if sizes.min() < 1 or sizes.sum() != len(nodes) or sizes.max() > len(nodes):
            raise ValueError("The trees are damaged.")
        tree_start = np.repeat(self.roots, sizes)
        tree_end = np.repeat(self.roots + sizes, sizes)
        self.children = np.where(self.is_leaf, nodes, tree_start + np.stack([arrays["left"], arrays["right"]]))
        self.feature = np.where(self.is_leaf, 0, arrays["feature"])
        is_valid = (self.is_leaf | (self.children > nodes)) & (self.children < tree_end)
        if not (is_valid.all() and 0 <= self.feature.min() <= self.feature.max() < len(arrays["centre"])):
            raise ValueError("The trees are damaged.")

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        rows = rows.astype(np.float32)  # scikit-learn and XGBoost both compare in fp32
        nodes = np.tile(self.roots, (len(rows), 1))
        while not self.is_leaf[nodes].all():
            goes_right = np.take_along_axis(rows, self.feature[nodes], 1) > self.arrays["threshold"][nodes]
            nodes = self.children[goes_right.astype(np.intp), nodes]
        return self.arrays["value"][nodes].sum(1, dtype=np.float64)

    def shap(self, row: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the base value and exact SHAP values, by TreeSHAP."""
        values = self._explainer.shap_values(row[None].astype(np.float32), check_additivity=False)[0]
        return float(self(row[None])[0] - values.sum()), values

    @cached_property
    def _explainer(self) -> Any:
        import shap

        trees = []
        for root, size in zip(self.roots, self.arrays["sizes"], strict=True):
            tree = {shap_name: self.arrays[name][root : root + size] for shap_name, name in SHAP_ARRAYS.items()}
            tree["values"] = tree["values"][:, None].astype(np.float64)
            trees.append(tree)
        return shap.TreeExplainer({"trees": trees})


class Forest(Trees):
    """A random forest, whose leaves add up to a probability."""

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return np.clip(super().__call__(rows), 0, 1)  # a sum of shares can round to just over one


ESTIMATORS: dict[str, type[Linear | RbfSvm | Trees]] = {"lr": Linear, "svm": RbfSvm, "rf": Forest, "xgboost": Trees}
