"""Fitted estimators as plain arrays. Each scores standardised rows, and gives one row's SHAP values."""

from functools import cached_property
from typing import Any

import numpy as np

from detectors.storage import Arrays


def standardised(table: np.ndarray, arrays: Arrays) -> np.ndarray:
    return (np.where(np.isnan(table), arrays["medians"], table) - arrays["centre"]) / arrays["spread"]


class Linear:
    def __init__(self, arrays: Arrays) -> None:
        self.weights, self.bias = arrays["weights"], float(arrays["bias"])

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return (rows * self.weights).sum(1) + self.bias

    def shap(self, row: np.ndarray) -> tuple[float, np.ndarray]:
        """Exact, against the training mean, which standardising has made zero."""
        return self.bias, row * self.weights


class Kernel:
    """An RBF support vector machine, with its Platt scaling folded into the weights."""

    def __init__(self, arrays: Arrays) -> None:
        self.vectors, self.weights, self.background = arrays["vectors"], arrays["weights"], arrays["background"]
        self.bias, self.gamma, self.norms = float(arrays["bias"]), float(arrays["gamma"]), (self.vectors**2).sum(1)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        distances = (rows**2).sum(1, keepdims=True) + self.norms - 2 * rows @ self.vectors.T
        return np.exp(-self.gamma * distances) @ self.weights + self.bias

    def shap(self, row: np.ndarray) -> tuple[float, np.ndarray]:
        """Sampled: from each background row, the features are switched over in a random order and in its reverse."""
        generator, values, size = np.random.default_rng(0), np.zeros(len(row)), len(row)
        for start in self.background:
            order = generator.permutation(size)
            for turn in (order, size - 1 - order):
                values += np.diff(self(np.where(turn < np.arange(size + 1)[:, None], row, start)))[turn]
        return float(self(self.background).mean()), values / (2 * len(self.background))


class Trees:
    """The sum of some trees' leaves. A node's children come after it, so every walk ends."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays, sizes = arrays, arrays["sizes"]
        nodes = np.arange(len(arrays["left"]))
        self.roots, self.leaf = np.cumsum(sizes) - sizes, arrays["left"] < 0
        if sizes.min() < 1 or sizes.sum() != len(nodes) or sizes.max() > len(nodes):
            raise ValueError("The trees are damaged.")
        first, end = np.repeat(self.roots, sizes), np.repeat(self.roots + sizes, sizes)
        self.children = np.where(self.leaf, nodes, first + np.stack([arrays["left"], arrays["right"]]))
        self.feature = np.where(self.leaf, 0, arrays["feature"])
        sound = (self.leaf | (self.children > nodes)) & (self.children < end)
        if not (sound.all() and 0 <= self.feature.min() <= self.feature.max() < len(arrays["centre"])):
            raise ValueError("The trees are damaged.")

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        rows, nodes = rows.astype(np.float32), np.tile(self.roots, (len(rows), 1))  # both libraries compare in fp32
        while not self.leaf[nodes].all():
            right = np.take_along_axis(rows, self.feature[nodes], 1) > self.arrays["threshold"][nodes]
            nodes = self.children[right.astype(np.intp), nodes]
        return self.arrays["value"][nodes].sum(1, dtype=np.float64)

    def shap(self, row: np.ndarray) -> tuple[float, np.ndarray]:
        values = self._explainer.shap_values(row[None].astype(np.float32), check_additivity=False)[0]
        return float(self(row[None])[0] - values.sum()), values

    @cached_property
    def _explainer(self) -> Any:
        import shap

        names = {"children_left": "left", "children_right": "right", "children_default": "left", "features": "feature"}
        names |= {"thresholds": "threshold", "values": "value", "node_sample_weight": "cover"}
        columns = {theirs: np.split(self.arrays[ours], self.roots[1:]) for theirs, ours in names.items()}
        columns["values"] = [values[:, None].astype(np.float64) for values in columns["values"]]
        return shap.TreeExplainer(
            {"trees": [dict(zip(columns, t, strict=True)) for t in zip(*columns.values(), strict=True)]}
        )


class Forest(Trees):
    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return np.clip(super().__call__(rows), 0, 1)  # a sum of shares can round to just over one


ESTIMATORS: dict[str, Any] = {"lr": Linear, "svm": Kernel, "rf": Forest, "xgboost": Trees}
