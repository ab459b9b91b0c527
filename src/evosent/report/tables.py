"""The tables that every study shows. Scores are in per cent, with 95% intervals in brackets."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd

from evosent.data import Dataset, Split, distinct_rows, has_copy_in_training
from evosent.data.splits import TO
from evosent.evaluation import Published, Results, Trial
from evosent.evaluation.metrics import class_scores, confusion
from evosent.evaluation.statistics import Estimate, mean_of
from evosent.report.names import metric_name, model_name

OURS = {"strict": "ours, strict", "paper": "ours, paper's protocol"}


def percent(value: float, low: float = np.nan, high: float = np.nan) -> str:
    if np.isnan(value):
        return ""
    interval = "" if np.isnan(low) else f" ({100 * low:z.1f} to {100 * high:z.1f})"
    return f"{100 * value:z.1f}{interval}".replace("-", "−")


def shown(estimate: Estimate) -> str:
    return percent(estimate.value, estimate.low, estimate.high)


def without_empty_columns(table: pd.DataFrame) -> pd.DataFrame:
    table = table.fillna("")
    return table.loc[:, (table != "").any()]


def data_table(datasets: Sequence[Dataset]) -> pd.DataFrame:
    def row(data: Dataset) -> dict[str, str]:
        counts = ", ".join(f"{name} {count:,}" for name, count in zip(data.classes, np.bincount(data.y), strict=True))
        return {
            "dataset": data.name,
            "rows": counts,
            "left out on loading": "; ".join(f"{reason}: {count:,}" for reason, count in data.left_out.items())
            or "none",
            "copies that strict removes": f"{len(data) - len(distinct_rows(data)):,}",
            "what it is": data.note,
        }

    return pd.DataFrame(map(row, datasets))


def examples_table(data: Dataset, per_class: int = 2) -> pd.DataFrame:
    rows = pd.DataFrame({"label": np.take(data.classes, data.y), "text": data.X}).groupby("label").head(per_class)
    return rows.assign(text=rows["text"].map(_shortened))


def score_table(
    results: Results, *metrics: str, published: Published | None = None, averages: Mapping[str, Sequence[Dataset]] = {}
) -> pd.DataFrame:
    """A row for each dataset, metric and model: the paper's figure, and ours under each protocol.

    `averages` adds rows for the mean over some datasets.
    """
    groups = {data.name: [data] for data in results.datasets} | {
        name: each for name, each in averages.items() if each[1:]
    }
    scores = {
        (metric, model): results.score(model, metric) for metric in metrics or ["accuracy"] for model in results.models
    }
    rows = []
    for (name, group), ((metric, model), estimates) in product(groups.items(), scores.items()):
        found = {column: [estimates.get((data.name, protocol)) for data in group] for protocol, column in OURS.items()}
        if ours := {column: shown(mean_of(each)) for column, each in found.items() if all(each)}:  # type: ignore[arg-type]
            figure = sum((published or Published()).figure(model, metric, data) for data in group) / len(group)
            row = {"dataset": name, "metric": metric_name(metric) if metrics[1:] else "", "model": model}
            rows.append(row | {"published": percent(figure)} | ours)
    columns = ["dataset", "metric", "model", "published", *OURS.values()]
    table = without_empty_columns(pd.DataFrame(rows, columns=columns, dtype=object))
    table.attrs["scores"] = [column for column in OURS.values() if column in table]
    return table


def gap_table(results: Results, pairs: Iterable[tuple[str, str]], metric: str = "accuracy") -> pd.DataFrame:
    """Paired gaps in points."""
    return pd.DataFrame(
        {"dataset": dataset, "protocol": protocol, "model": model, "ahead of": rival, "by": shown(gap)}
        | {"which means": gap_in_words(gap)}
        for model, rival in pairs
        for (dataset, protocol), gap in results.gap(model, rival, metric).items()
    )


def gap_in_words(gap: Estimate) -> str:
    words = "ahead" if gap.low > 0 else "behind" if gap.high < 0 else "no clear difference"
    return f"{words}, with this one seed" if gap.is_one_fit else words


def transfer_table(results: Results, model: str, rival: str) -> pd.DataFrame:
    """From each source to each target: both models' accuracy, and the first's lead."""
    ours, theirs = results.score(model), results.score(rival)
    return pd.DataFrame(
        dict(zip(["trained on", "tested on"], key[0].split(TO, 1), strict=True))
        | {model_name(model): percent(ours[key].value), model_name(rival): percent(theirs[key].value)}
        | {"lead of the first": shown(gap), "which means": gap_in_words(gap)}
        for key, gap in results.gap(model, rival).items()
    )


def copies_table(results: Results, model: str) -> pd.DataFrame:
    """What the test rows that have a copy in training are worth to a model, under the paper's protocol."""
    rows = []
    for trial in results.only(model, protocol="paper"):
        copied, right = has_copy_in_training(trial.split), trial.predicted == trial.truth
        worth = right.mean() - right[~copied].mean() if not copied.all() else np.nan
        rows.append((trial.split.data.name, len(right), copied.sum(), worth))
    table = pd.DataFrame(rows, columns=["dataset", "test rows", "with a copy in training", "worth"])
    return table.groupby("dataset", sort=False).mean()


def class_table(truth: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> pd.DataFrame:
    counts = confusion(truth, predicted, len(classes))
    scores = pd.DataFrame(class_scores(counts), pd.Index(classes, name="class")).map(percent)
    return scores.rename(columns=metric_name).assign(rows=counts.sum(axis=1))


def parts_table(trials: Sequence[Trial], parts: Callable[[Split], Mapping[str, np.ndarray]]) -> pd.DataFrame:
    """Each kept model's accuracy on each part of its split."""
    columns = {}
    for trial in trials:
        data, named = trial.split.data, parts(trial.split)
        used, right = np.unique(np.concatenate(list(named.values()))), np.zeros(len(data), dtype=bool)
        right[used] = trial.estimator.predict(data.X[used]) == data.y[used]
        columns[model_name(trial.model)] = {
            name: f"{percent(right[rows].mean())} of {len(rows):,}" if len(rows) else "none"
            for name, rows in named.items()
        }
    return pd.DataFrame(columns).rename_axis("rows")


def mistakes_table(trial: Trial, count: int = 8, show_text: bool = False) -> pd.DataFrame:
    """The most confident mistakes on the test rows."""
    rows = Results([trial]).predictions()[["row_id", "label", "predicted", "confidence"]]
    if show_text:
        rows["text"] = [_shortened(text) for text in trial.split.data.X[trial.split.test]]
    return rows[rows["label"] != rows["predicted"]].nlargest(count, "confidence")


def accuracy_by_length(results: Results, bands: int = 4) -> pd.DataFrame:
    """Test accuracy by review length, in bands that each hold about as many reviews."""
    rows = []
    for data in results.datasets:
        lengths = np.array([len(text.split()) for text in data.X])
        band = pd.qcut(lengths, bands, labels=False, duplicates="drop")
        for trial in results.only(dataset=data.name):
            for each in np.unique(band[trial.split.test]):
                right = (trial.predicted == trial.truth)[band[trial.split.test] == each]
                rows.append(trial.identity | {"words": np.median(lengths[band == each]), "accuracy": right.mean()})
    return pd.DataFrame(rows)


def _shortened(text: str, characters: int = 240) -> str:
    return text if len(text) <= characters else text[:characters] + "…"
