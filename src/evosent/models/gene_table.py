"""The published table of genes: a row for each training of the CNN-GA paper's net that was ever paid for."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from evosent.search.driver import Candidate

RECIPE = 1  # raise it when the net or its training changes by more than rounding, so that older rows serve no search
GENES = ["size_1", "size_2", "size_3", "count_1", "count_2", "count_3"]
BY_EPOCH = ["training_accuracy", "validation_accuracy", "validation_loss"]

_PACKAGE = Path(__file__).parents[1]
_IN_A_WHEEL = _PACKAGE / "genes.csv"
TABLE = _IN_A_WHEEL if _IN_A_WHEEL.exists() else _PACKAGE.parents[1] / "outputs" / "genes.csv"


@dataclass(frozen=True)
class Setting:
    """All that a training depends on besides its gene. The defaults are the paper's budget."""

    faces: str
    regularised: bool = True
    scale: float = 1
    epochs: int = 20
    patience: int | None = 10
    batch_size: int = 32
    seed: int = 0
    recipe: int = RECIPE

    def trainings(self, table: pd.DataFrame | None = None) -> dict[Candidate, Any]:
        """This setting's rows of `table`, or of the published one, by gene."""
        table = read_genes() if table is None else table
        rows = table[(table[list(asdict(self))] == pd.Series(asdict(self))).all(axis=1)]
        return dict(zip(map(tuple, rows[GENES].to_numpy().tolist()), rows.itertuples(), strict=True))


def read_genes(path: str | Path | None = None) -> pd.DataFrame:
    """The table, with a list of numbers in each cell that runs by epoch."""
    numbers = dict.fromkeys(BY_EPOCH, lambda cell: [float(number) for number in cell.split()])
    return pd.read_csv(path or TABLE, converters=numbers, dtype={"faces": str, "commit": str})


def faces_fingerprint(X: np.ndarray, y: np.ndarray, X_val: np.ndarray, y_val: np.ndarray) -> str:
    """Names the training and validation rows and their order, the same on every machine."""
    digest = hashlib.sha256(str(len(X)).encode())
    for part in (X, y, X_val, y_val):
        digest.update(np.ascontiguousarray(part, dtype="<f4").data)
    return digest.hexdigest()[:12]
