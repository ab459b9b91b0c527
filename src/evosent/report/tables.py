"""The tables that every study shows. Scores are in per cent, with 95% intervals in brackets."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from evosent.data.dataset import Dataset
from evosent.data.splits import TO, Split, distinct_rows
from evosent.evaluation.metrics import class_scores, confusion
from evosent.evaluation.results import Results
from evosent.evaluation.statistics import ALPHA, holm
from evosent.evaluation.trials import Trial

PaperScores = Mapping[str, float | Mapping[str, float]]
"""A paper's score for each model: one figure, or one for each dataset's name."""


def percent(value: float, low: float = np.nan, high: float = np.nan) -> str:
    if np.isnan(value):
        return ""
    interval = "" if np.isnan(low) else f" ({100 * low:z.1f} to {100 * high:z.1f})"
    return f"{100 * value:z.1f}{interval}".replace("-", "−")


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


def paper_score(paper: PaperScores | None, model: str, data: Dataset) -> float:
    """NaN where the paper has no figure, and on a user's own data, where its figures mean nothing."""
    figure = (paper or {}).get(model, np.nan) if data.origin != "user" else np.nan
    return figure.get(data.name, np.nan) if isinstance(figure, Mapping) else figure


def score_table(results: Results, metric: str = "accuracy", paper: PaperScores | None = None) -> pd.DataFrame:
    """A row for each dataset and model: the paper's figure, and ours under each protocol."""
    scores, rows = {model: results.score(model, metric) for model in results.models}, []
    for data in results.datasets:
        for model, estimates in scores.items():
            ours = {
                f"ours, {protocol}": percent(score.value, max(score.low, 0), min(score.high, 1))
                for (name, protocol), score in sorted(estimates.items())
                if name == data.name
            }
            if ours:
                rows.append(
                    {"dataset": data.name, "model": model, "published": percent(paper_score(paper, model, data))} | ours
                )
    table = pd.DataFrame(rows).fillna("")
    table = table[sorted(table, key=lambda column: column.startswith("ours") and len(column))]
    return table.loc[:, (table != "").any()]


def metrics_table(
    results: Results, metrics: Sequence[str], paper: Mapping[str, PaperScores] | None = None
) -> pd.DataFrame:
    """`score_table` for several metrics, one under another."""
    tables = {metric: score_table(results, metric, (paper or {}).get(metric)) for metric in metrics}
    table = pd.concat(tables, names=["metric", None]).reset_index("metric").fillna("")
    return table.sort_values("dataset", kind="stable", key=lambda names: pd.Series(pd.factorize(names)[0])).set_index(
        "dataset"
    )


def ranking_table(results: Results) -> pd.DataFrame:
    """Accuracy and macro-F1 side by side, with the number of splits behind them."""
    table = results.metrics().groupby(["dataset", "model"], sort=False).size().rename("splits").to_frame()
    for metric in ("macro_f1", "accuracy"):
        scores = score_table(results, metric).set_index(["dataset", "model"])["ours, strict"]
        table = scores.rename(metric.replace("_f1", "-F1")).to_frame().join(table)
    return table


def gap_table(results: Results, pairs: Sequence[tuple[str, str]], metric: str = "accuracy") -> pd.DataFrame:
    """Paired gaps in points, with p-values adjusted within this table."""
    gaps = [(pair, key, gap) for pair in pairs for key, gap in results.gap(*pair, metric).items()]
    return pd.DataFrame(
        {
            "dataset": dataset,
            "protocol": protocol,
            "model": model,
            "ahead of": rival,
            "by": percent(gap.value, gap.low, gap.high),
            "adjusted p": p_value(p),
            "could detect": percent(gap.detectable(ALPHA / len(gaps))),
        }
        for ((model, rival), (dataset, protocol), gap), p in zip(gaps, holm([gap.p for *_, gap in gaps]), strict=True)
    )


def transfer_table(metrics: pd.DataFrame) -> pd.DataFrame:
    """Accuracy by source and target. Scores within a dataset fill the diagonal."""
    ends = metrics["dataset"].str.split(TO)
    named = metrics.assign(model=metrics["model"].str.removesuffix("-across"), source=ends.str[0], target=ends.str[-1])
    named = named[named["target"].isin(named["target"][named["source"] != named["target"]])]
    return named.pivot_table("accuracy", ["model", "source"], "target").map(percent)


def p_value(p: float) -> str:
    return "" if np.isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def learning_table(results: Results) -> pd.DataFrame:
    """Whether each model is, on average, five points or more above always answering with the commonest class."""
    rows = [
        {"model": model, "dataset": dataset, "learns": "yes" if gap.value >= 0.05 else "no"}
        for model in results.models
        for (dataset, protocol), gap in results.gap(model, "majority").items()
        if protocol == "strict" and model != "majority"
    ]
    return pd.DataFrame(rows).pivot_table("learns", "model", "dataset", aggfunc="first", fill_value="", sort=False)


def class_table(trial: Trial) -> pd.DataFrame:
    classes = trial.split.data.classes
    counts = confusion(trial.truth, trial.predicted, len(classes))
    scores = pd.DataFrame(class_scores(counts), pd.Index(classes, name="class")).map(percent)
    return scores.assign(**{"test rows": counts.sum(axis=1)})


def parts_table(trials: Sequence[Trial], parts: Callable[[Split], Mapping[str, np.ndarray]]) -> pd.DataFrame:
    """Each kept model's accuracy on each part of its split."""
    columns = {}
    for trial in trials:
        data, named = trial.split.data, parts(trial.split)
        used, right = np.unique(np.concatenate(list(named.values()))), np.zeros(len(data), dtype=bool)
        right[used] = trial.estimator.predict(data.X[used]) == data.y[used]
        columns[f"{trial.model}, {trial.split.protocol}"] = {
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
