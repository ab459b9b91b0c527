"""The plots, in one colour-blind-safe theme. Each returns a figure and shows nothing."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter
from sklearn.calibration import calibration_curve
from sklearn.metrics import auc, average_precision_score, precision_recall_curve, roc_curve

from evosent.evaluation.metrics import confusion
from evosent.evaluation.results import Results
from evosent.evaluation.trials import Trial
from evosent.report.tables import PaperScores, paper_score

WIDTH = 9.5


@contextmanager
def theme() -> Iterator[None]:
    """Our style, for as long as one of our figures is being made or drawn."""
    with matplotlib.rc_context():
        sns.set_theme(
            style="whitegrid",
            palette="colorblind",
            font="DejaVu Sans",  # it ships with matplotlib and has Arabic
            font_scale=0.85,
            color_codes=False,
            rc={"text.parse_math": False, "grid.color": "#e6e6e6", "savefig.dpi": 130},
        )
        yield


class _ThemedFigure(Figure):
    """matplotlib makes ticks and looks up colours only as it draws."""

    draw = theme()(Figure.draw)
    savefig = theme()(Figure.savefig)

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png")
        return png.getvalue()


@theme()
def panels(titles: Sequence[str], height: float = 3.4, columns: int = 2, **shared: Any) -> tuple[Figure, list[Axes]]:
    columns = len(titles) if len(titles) <= 3 else columns
    rows = -(-len(titles) // columns)
    figure = _ThemedFigure((WIDTH if columns > 1 else 7.5, height * rows), layout="constrained")
    FigureCanvasAgg(figure)  # seaborn measures its labels
    grid = figure.subplots(rows, columns, squeeze=False, **shared)
    for axes in grid.flat[len(titles) :]:
        axes.remove()
    for axes, title in zip(grid.flat, titles, strict=False):
        axes.set_title(title)
    return figure, list(grid.flat[: len(titles)])


@theme()
def plot_scores(results: Results, metric: str = "accuracy", paper: PaperScores | None = None) -> Figure:
    """Each model's mean and interval under each protocol, with the paper's figure as a diamond."""
    # The majority class's F1 is 0 or 67, which would only squeeze the axis.
    models, datasets = [name for name in results.models if (name, metric) != ("majority", "f1")], results.datasets
    figure, all_axes = panels([data.name for data in datasets], 1.1 + 0.33 * len(models), sharey=True)
    scores = [results.score(model, metric) for model in models]
    for axes, data in zip(all_axes, datasets, strict=True):
        for protocol, shift, style in (("paper", -0.14, "sC1"), ("strict", 0.14, "oC0")):
            found = [
                (row + shift, each[key]) for row, each in enumerate(scores) if (key := (data.name, protocol)) in each
            ]
            if found:
                rows, values = [row for row, _ in found], [score.value for _, score in found]
                reach = np.abs([[s.value - max(s.low, 0), min(s.high, 1) - s.value] for _, s in found]).T
                axes.errorbar(values, rows, xerr=reach, fmt=style, markersize=5, label=f"ours, {protocol} protocol")
        published = [paper_score(paper, model, data) for model in models]
        if np.isfinite(published).any():
            axes.plot(published, range(len(models)), "Dk", markersize=6, fillstyle="none", label="published")
        axes.set(xlabel=f"test {metric.replace('_', '-').replace('f1', 'F1')}", ylim=(len(models) - 0.5, -0.5))
        axes.set_yticks(range(len(models)), models)
        axes.xaxis.set_major_formatter(_percent_tick)
    return _one_legend(figure)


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
        sns.lineplot(rows, x=x, y=y, errorbar=("pi", 50), ax=axes, **style)
        axes.set(xlabel=xlabel or x, ylabel=ylabel)
        axes.yaxis.set_major_formatter(_percent_tick)
        _log_x(axes) if log_x else axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _one_legend(figure)


@theme()
def plot_points(frame: pd.DataFrame, x: str, y: str, hue: str, *, by: str = "dataset", log_x: bool = False) -> Figure:
    figure, all_axes = panels(list(frame[by].unique()), 3.8)
    kinds = list(frame[hue].unique())
    for axes, (_, rows) in zip(all_axes, frame.groupby(by, sort=False), strict=True):
        sns.scatterplot(rows, x=x, y=y, hue=hue, style=hue, hue_order=kinds, style_order=kinds, s=60, ax=axes)
        if log_x:
            _log_x(axes)
    return _one_legend(figure)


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
def plot_visits(surface: pd.DataFrame, visits: pd.DataFrame) -> Figure:
    """A search's candidates over the validation error of a grid of (C, g)."""
    figure, (axes,) = panels([""], 4.6)
    errors = axes.tricontourf(np.log10(surface["C"]), np.log10(surface["g"]), 100 * surface["error"], 14, cmap="Greys")
    ants = axes.scatter(
        np.log10(visits["C"]), np.log10(visits["g"]), c=visits["iteration"], cmap="plasma", edgecolor="white"
    )
    axes.set(xlabel="log10 of the penalty C", ylabel="log10 of the kernel width g")
    figure.colorbar(ants, label="iteration of the visit")
    figure.colorbar(errors, label="validation error (%)")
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
    frames = {trial.model: shares.rename_axis(index="true class", columns="predicted class")}
    return plot_heatmaps(
        frames, "share of the true class", height=3.2, annot=True, fmt=".1%", cmap="Blues", vmin=0, vmax=1
    )


@theme()
def plot_ranking(trial: Trial, kind: str) -> Figure:
    """The `roc` or `precision-recall` curve of each class against the rest."""
    figure, (axes,) = panels([trial.model])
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
    return _one_legend(figure)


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
    return _one_legend(figure)


def _percent_tick(share: float, _: float) -> str:
    return f"{round(100 * share, 2):g}%"


def _log_x(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _one_legend(figure: Figure) -> Figure:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
        if legend := axes.get_legend():
            legend.remove()
    figure.legend(
        list(entries.values()),
        list(entries),
        loc="outside lower center",
        ncols=len(entries) if len(entries) <= 5 else 3,
        frameon=False,
    )
    return figure
