"""Score a saved model on newly labelled rows."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from evosent.data import load_datasets
from evosent.data.copies import row_digests
from evosent.data.tables import BATCH_ROWS
from evosent.errors import InputError
from evosent.evaluation.metrics import confusion
from evosent.evaluation.statistics import over_splits
from evosent.report.display import Table
from evosent.report.names import metric_name
from evosent.report.tables import class_table, percent
from evosent.runs.cores import on_all_cores
from evosent.runs.folder import find_run, read_record
from evosent.runs.saved_model import load_model

SHARES_CHECKED = (0.05, 0.1, 0.2, 0.3, 0.5)


@dataclass(frozen=True)
class Evaluation:
    """`scores` has each metric's `value`, `low` and `high`, as shares. `rows` has the outcome of each row."""

    scores: pd.DataFrame
    by_class: pd.DataFrame
    confusion: pd.DataFrame
    checking: pd.DataFrame
    rows: pd.DataFrame
    remarks: list[str]

    def _tables(self) -> list[Table]:
        shown = pd.DataFrame(
            {"score": [percent(*row) for row in self.scores.to_numpy()]}, self.scores.index.map(metric_name)
        )
        return [
            Table(shown, " ".join([*self.remarks, "Scores are in per cent, with 95% intervals."])),
            Table(self.by_class, "Each class:"),
            Table(self.confusion, "Rows by their label, and by the prediction:"),
            Table(self.checking, "If someone checked the least confident rows, and mended those that are wrong:"),
        ]

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self._tables()))

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in self._tables())


def evaluate(run_folder: str | Path, source: Any, *, trust: Collection[str] = (), **options: Any) -> Evaluation:
    """`source` and `options` are as for `load_texts`. Unless `labels` is given, the run's own applies.

    With `split_column`, only the test rows are scored.
    """
    model, record = load_model(run_folder, trust), find_run(run_folder) / "run.json"
    labels = options.get("labels") or (read_record(record)["parameters"].get("labels", "") if record.exists() else "")
    classes = list(map(str, model.classes))
    data, *others = load_datasets(source, model.kind, **options | {"labels": labels, "classes": classes})
    data = data if data.parts is None else data.take(data.parts == "test")
    if others or not len(data):
        raise InputError("Give one dataset, with rows to test on.")
    batches = [data.X[batch] for batch in gen_batches(len(data), BATCH_ROWS)]
    guesses = on_all_cores(model.guess, iter(batches), len(batches))
    predicted, confidence, known = map(np.concatenate, zip(*guesses, strict=True))
    right = predicted == data.y
    seen = np.isin(row_digests(data.X), [] if model.trained_on is None else model.trained_on)

    remarks = [f"{len(data):,} rows, of which the model was trained on {seen.sum():,}."]
    if model.trained_on is None:
        remarks = [f"{len(data):,} rows. This model was saved without a record of the rows that it was trained on."]
    if seen.any() and not seen.all():
        remarks.append(f"On the others, its accuracy is {percent(right[~seen].mean())}.")
    if not known.all():
        remarks.append(f"It knows nothing in {(~known).sum():,}, which are scored by its blind guess.")
    # Macro-F1 is over the classes that the rows have or are given.
    truth, codes = np.unique([data.y, predicted], return_inverse=True)[1].reshape(2, -1)
    estimates = {
        metric: over_splits(metric, [truth], [[codes]], 0, same_rows=True) for metric in ("accuracy", "macro_f1")
    }
    scores = pd.DataFrame(
        [(each.value, each.low, each.high) for each in estimates.values()], estimates, ["value", "low", "high"]
    )
    outcomes = {"label": np.take(classes, data.y), "predicted": np.take(classes, predicted), "confidence": confidence}
    return Evaluation(
        scores.rename_axis("metric"),
        class_table(data.y, predicted, classes),
        pd.DataFrame(
            confusion(data.y, predicted, len(classes)),
            pd.Index(classes, name="label"),
            [f"as {name}" for name in classes],
        ),
        _checking(right[np.argsort(np.where(known, confidence, 0), kind="stable")]),
        pd.DataFrame({"row_id": data.ids} | outcomes | {"trained_on": seen}),
        remarks,
    )


def _checking(right: np.ndarray) -> pd.DataFrame:
    """`right` is in order of confidence."""
    rows = []
    for share in SHARES_CHECKED:
        mended = int((~right[: (count := round(share * len(right)))]).sum())
        after = percent(right.mean() + mended / len(right))
        rows.append((f"{share:.0%}", count, f"{mended:,} of {(~right).sum():,}", after))
    return pd.DataFrame(rows, columns=["checked", "rows", "mistakes mended", "accuracy then"])
