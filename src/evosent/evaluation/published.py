"""A paper's figures, typed as it prints them."""

from collections.abc import Mapping
from io import StringIO

import numpy as np
import pandas as pd

from evosent.data import Dataset


class Published:
    """A table in per cent, with a row for each `model` and a column for each metric. A dash is no figure.

    If it has a `metric` column, the others are the paper's datasets, and `stand_ins` says which of those each of ours
    is read against. Demo data and users' own are read against nothing.
    """

    def __init__(self, table: str = "model", stand_ins: Mapping[str, str] | None = None) -> None:
        rows, self.stand_ins = pd.read_csv(StringIO(table), sep=r"\s+", na_values="-"), stand_ins or {}
        self.is_by_dataset = "metric" in rows
        self.figures = rows.set_index(["model", "metric"] if self.is_by_dataset else "model").stack().to_dict()

    def figure(self, model: str, metric: str, data: Dataset) -> float:
        """As a share, or NaN."""
        key = (model, metric, self.stand_ins.get(data.name, data.name)) if self.is_by_dataset else (model, metric)
        return self.figures.get(key, np.nan) / 100 if data.origin == "public" else np.nan
