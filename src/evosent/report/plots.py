"""The plots of results. Each returns a figure and shows nothing."""

from collections.abc import Mapping, Sequence
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.calibration import calibration_curve
from sklearn.metrics import auc, average_precision_score, precision_recall_curve, roc_curve

from evosent.evaluation import Published, Results, Trial
from evosent.evaluation.metrics import confusion
from evosent.report.figures import WIDTH, one_legend, panels, percent_tick, theme, use_log_x
from evosent.report.names import metric_name, model_name
from evosent.report.tables import OURS


@theme()
def plot_claims(papers: Mapping[str, pd.DataFrame]) -> Figure:
    """Under each heading, its verdicts' claims: a line for each dataset, with the published size as a diamond."""
    rows: list[tuple[str, Any]] = []
    for heading, verdicts in papers.items():
        if heading:
            rows.append((heading, None))
        rows.extend(verdicts.groupby("claim", sort=False))
    figure, (axes,) = panels([""], 1.0 + 0.28 * len(rows), width=WIDTH)
    for place, (label, claims) in enumerate(rows):
        beside: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center"}
        if claims is None:
            axes.text(-0.02, place + 0.1, label, ha="right", weight="bold", **beside)
            continue
        is_score = claims["kind"].iloc[0] == "score"
        points = 100 * claims[["ours", "low", "high", "paper"]].sub(claims["paper"] if is_score else 0, axis=0)
        heights = place + np.linspace(-0.4, 0.4, len(claims) + 2)[1:-1]
        axes.hlines(heights, points["ours"], points["paper"], "#d0d0d0", linewidth=0.8)
        axes.hlines(heights, points["low"], points["high"], "C0", linewidth=2 if len(claims) < 5 else 1)
        axes.plot(points["ours"], heights, "oC0", markersize=4, label="ours, with its 98.3% interval")
        if points["paper"].notna().any():
            axes.plot(points["paper"], heights, "DC1", markersize=4.5, label="published")
        counts = claims["verdict"].value_counts()
        words = [f"{name} on {count} of {len(claims)}" if counts.size > 1 else name for name, count in counts.items()]
        axes.text(-0.02, place, label, ha="right", **beside)
        axes.text(1.02, place, fill(", ".join(words), 40), fontsize="small" if len(words) > 1 else None, **beside)
    axes.axvline(0, color="#555", linewidth=1)
    has_scores = any(claims is not None and claims["kind"].iloc[0] == "score" for _, claims in rows)
    label = "points ahead of the rival" + (", or of the published score" if has_scores else "")
    axes.set(xlabel=label, yticks=[], ylim=(len(rows) - 0.4, -0.6))
    return one_legend(figure)


@theme()
def plot_scores(results: Results, metric: str = "accuracy", published: Published | None = None) -> Figure:
    """Each model's mean and interval under each protocol, with the paper's figure as a diamond."""
    # The majority class's F1 is 0 or 67, which would only squeeze the axis.
    models, datasets = [name for name in results.models if (name, metric) != ("majority", "f1")], results.datasets
    figure, all_axes = panels([data.name for data in datasets], 1.1 + 0.33 * len(models), sharey=True)
    scores = [results.score(model, metric) for model in models]
    apart = 0.14 if len({trial.split.protocol for trial in results}) > 1 else 0
    for axes, data in zip(all_axes, datasets, strict=True):
        for protocol, shift, style in (("paper", -apart, "sC1"), ("strict", apart, "oC0")):
            found = [
                (row + shift, each[key]) for row, each in enumerate(scores) if (key := (data.name, protocol)) in each
            ]
            if found:
                rows, values = [row for row, _ in found], [score.value for _, score in found]
                reach = np.abs([[score.value - score.low, score.high - score.value] for _, score in found]).T
                axes.errorbar(values, rows, xerr=reach, fmt=style, markersize=5, label=OURS[protocol])
        figures = [(published or Published()).figure(model, metric, data) for model in models]
        if np.isfinite(figures).any():
            axes.plot(figures, range(len(models)), "Dk", markersize=6, fillstyle="none", label="published")
        axes.set(xlabel=f"test {metric_name(metric)}", ylim=(len(models) - 0.5, -0.5))
        axes.set_yticks(range(len(models)), map(model_name, models))
        axes.xaxis.set_major_formatter(percent_tick)
    return one_legend(figure)


@theme()
def plot_curves(
    frame: pd.DataFrame,
    x: str,
    y: str,
    ylabel: str,
    *,
    xlabel: str = "",
    by: str = "dataset",
    log_x: bool = False,
) -> Figure:
    """A share against `x`: each model's mean, in a band that holds the middle half of its runs."""
    models = list(frame["model"].unique())
    colours = dict(zip(models, sns.color_palette(n_colors=len(models)), strict=True))
    frame = frame if by in frame else frame.assign(**{by: ""})
    figure, all_axes = panels(list(frame[by].unique()))
    for axes, (_, rows) in zip(all_axes, frame.groupby(by, sort=False), strict=True):
        few = rows[x].nunique() <= 12
        style = {
            "hue": "model",
            "style": "model",
            "hue_order": models,
            "style_order": models,
            "palette": colours,
            "markers": few,
        }
        # seaborn would take seconds to work these out, one point at a time.
        by_x = rows.groupby(["model", x], sort=False)[y]
        sns.lineplot(by_x.mean().reset_index(), x=x, y=y, estimator=None, ax=axes, **style)
        for model, band in by_x.quantile([0.25, 0.75]).unstack().groupby("model"):
            axes.fill_between(band.index.get_level_values(x), *band.T.values, color=colours[model], alpha=0.2, lw=0)
        axes.set(xlabel=xlabel or x, ylabel=ylabel)
        axes.yaxis.set_major_formatter(percent_tick)
        use_log_x(axes) if log_x else axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return one_legend(figure)


@theme()
def plot_points(frame: pd.DataFrame, x: str, y: str, hue: str, *, by: str = "dataset", log_x: bool = False) -> Figure:
    frame = frame if by in frame else frame.assign(**{by: ""})
    figure, all_axes = panels(list(frame[by].unique()), 3.8)
    kinds = list(frame[hue].unique())
    for axes, (_, rows) in zip(all_axes, frame.groupby(by, sort=False), strict=True):
        sns.scatterplot(rows, x=x, y=y, hue=hue, style=hue, hue_order=kinds, style_order=kinds, s=60, ax=axes)
        if log_x:
            use_log_x(axes)
    return one_legend(figure)


@theme()
def plot_heatmaps(frames: Mapping[str, pd.DataFrame], label: str, *, height: float = 4, **style: Any) -> Figure:
    """One panel for each frame, whose index and columns name the axes."""
    figure, all_axes = panels(list(frames), height)
    for axes, frame in zip(all_axes, frames.values(), strict=True):
        sns.heatmap(frame, ax=axes, cbar=False, **({"cmap": "viridis"} | style))
        axes.grid(False)
        axes.tick_params(axis="y", rotation=0)
        axes.tick_params(axis="x", rotation=90 if frame.shape[1] > 8 else 0)
    figure.colorbar(all_axes[0].collections[0], ax=all_axes, label=label, shrink=0.85)
    return figure


@theme()
def plot_faces(images: Sequence[np.ndarray], titles: Sequence[str]) -> Figure:
    figure, all_axes = panels(titles, 1.5, columns=8)
    for axes, image in zip(all_axes, images, strict=True):
        axes.imshow(image, cmap="gray", vmin=0, vmax=255)
        axes.axis("off")
    return figure


@theme()
def plot_confusion(trial: Trial) -> Figure:
    classes = trial.split.data.classes
    counts = confusion(trial.truth, trial.predicted, len(classes))
    shares = pd.DataFrame(counts / counts.sum(axis=1, keepdims=True), classes, classes)
    frames = {model_name(trial.model): shares.rename_axis(index="true class", columns="predicted class")}
    return plot_heatmaps(
        frames, "share of the true class", height=3.2, annot=True, fmt=".1%", cmap="Blues", vmin=0, vmax=1
    )


@theme()
def plot_ranking(trial: Trial, kind: str) -> Figure:
    """The `roc` or `precision-recall` curve of each class against the rest."""
    figure, (axes,) = panels([model_name(trial.model)])
    for code, name in enumerate(trial.split.data.classes):
        is_class, scores = trial.truth == code, trial.probabilities[:, code]
        if kind == "roc":
            x, y, _ = roc_curve(is_class, scores)
            axes.plot(x, y, label=f"{name}, area {auc(x, y):.3f}")
            axes.set(xlabel="false positive rate", ylabel="true positive rate")
        else:
            y, x, _ = precision_recall_curve(is_class, scores)
            axes.plot(x, y, label=f"{name}, average precision {average_precision_score(is_class, scores):.3f}")
            axes.set(xlabel="recall", ylabel="precision")
    return one_legend(figure)


@theme()
def plot_calibration(results: Results) -> Figure:
    """How often a model is right against how sure it is. A calibrated model follows the diagonal."""
    figure, all_axes = panels([data.name for data in results.datasets])
    for axes, data in zip(all_axes, results.datasets, strict=True):
        for model, rows in results.only(dataset=data.name).predictions().groupby("model", sort=False):
            right, sure = calibration_curve(
                rows["label"] == rows["predicted"], rows["confidence"], n_bins=8, strategy="quantile", pos_label=True
            )
            axes.plot(sure, right, "o-", label=model)
        axes.axline((1, 1), slope=1, color="grey", linestyle=":")
        axes.set(xlabel="confidence", ylabel="share of predictions that are right")
    return one_legend(figure)
