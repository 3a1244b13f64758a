"""Labelled texts with their groups and facets, as everything that measures a detector takes them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


class Slice(NamedTuple):
    """A suite, or the part of it that has one value of one facet."""

    suite: str
    facet: str = ""
    value: str = ""

    @property
    def key(self) -> str:
        """The name under which its figures are stored: `suite`, or `suite/facet/value`."""
        return f"{self.suite}/{self.facet}/{self.value}" if self.facet else self.suite


@dataclass(frozen=True)
class Dataset:
    """Texts with their labels, where 1 is machine, and their groups.

    `columns` holds what rows are selected by: their suite, their split and the facets. `rows_by_slice` is a cache,
    which `Release.rows_by_slice` fills.
    """

    texts: list[str]
    labels: np.ndarray
    groups: list[str]
    columns: dict[str, np.ndarray]
    rows_by_slice: dict[Slice, np.ndarray] = field(default_factory=dict, compare=False)
