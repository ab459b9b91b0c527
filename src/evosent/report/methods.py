"""A picture of how each method works, drawn from a run's own models."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from evosent.models import GENES
from evosent.report.figures import panels, theme
from evosent.report.plots import plot_heatmaps, plot_points
from evosent.search.genetic import replace_genes, single_point_crossover


def plot_breeding(chromosomes: Sequence[np.ndarray], mutation_rate: float, genes: int = 40) -> Figure:
    """The first genes of two nets, of their two children, and of those once they have mutated."""
    rng, parents = np.random.default_rng(1), np.array(chromosomes)[:, :genes]
    mutated = (children := single_point_crossover(parents, 2, rng)).copy()
    replace_genes(mutated, rng, rate=mutation_rate)
    names = [f"{who} {number}" for who in ("parent", "child", "mutated child") for number in (1, 2)]
    rows = pd.DataFrame(np.vstack([parents, children, mutated]), names).rename_axis(columns="gene, which is one weight")
    figure = plot_heatmaps(
        {"": rows}, "weight", height=2.8, cmap="vlag", vmin=-1, vmax=1, linewidths=0.5, xticklabels=5
    )
    which, places = np.nonzero(mutated != children)
    figure.axes[0].plot(places + 0.5, which + 4.5, "k.")
    return figure


def plot_filters(model: Any, words: Sequence[str], filters: int = 10) -> Figure:
    """How strongly a `SequenceClassifier`'s liveliest filters answer at each of these words that it knows."""
    known = [word for word in words if word in set(model.vocabulary_.words)][:14]
    maps = _outputs(model.net_, [model.net_.get_layer("convolution")], model.encode([" ".join(known)]).padded())[0]
    liveliest = np.argsort(-maps.std(axis=0))[:filters]
    rows = pd.DataFrame(maps[: len(known), liveliest], known, liveliest).rename_axis(index="word", columns="filter")
    return plot_heatmaps({"": rows}, "the filter's answer", height=1.2 + 0.25 * len(known), cmap="Blues")


@theme()
def plot_maps(net: Any, face: np.ndarray) -> Figure:
    """A face, and the four liveliest maps that each block of a net makes of it."""
    blocks = _outputs(net, [layer for layer in net.layers if "max_pool" in layer.name], face[None, ..., None])
    figure, all_axes = panels(
        ["the face", *(f"block {n}: {maps.shape[-1]} maps" for n, maps in enumerate(blocks, 1))], 2.6, 4
    )
    all_axes[0].imshow(face, cmap="gray")
    for axes, maps in zip(all_axes[1:], blocks, strict=True):
        four = [maps[..., n] for n in np.resize(np.argsort(-maps.std(axis=(0, 1))), 4)]
        four = [np.pad((each - each.min()) / (np.ptp(each) or 1), (0, 1), constant_values=np.nan) for each in four]
        axes.imshow(np.block([four[:2], four[2:]]), cmap="viridis")
    for axes in all_axes:
        axes.axis("off")
    return figure


def plot_genes(history: pd.DataFrame) -> Figure:
    axes = ["first component", "second component"]
    points = pd.DataFrame(PCA(2).fit_transform(scale(history[GENES])), columns=axes)
    return plot_points(points.assign(model=history["model"].to_numpy()), axes[0], axes[1], "model")


@theme()
def plot_colony(surface: pd.DataFrame, visits: pd.DataFrame, pheromones: np.ndarray, iteration: int) -> Figure:
    """The ants of one iteration over the validation error of a grid, and the pheromone table that they leave."""
    figure, (left, right) = panels([f"The ants of iteration {iteration}", "The pheromone that they leave"], 4)
    if surface["gamma"].notna().all():
        across, up = np.log10(surface["C"]), np.log10(surface["gamma"])
        figure.colorbar(
            left.tricontourf(across, up, 100 * surface["error"], 14, cmap="Greys"), label="validation error (%)"
        )
        left.set_ylabel("log10 of gamma, which is 1 / 2g²")
        heights = np.log10(visits["gamma"])
    else:  # the linear kernel has no width
        heights = 100 * visits["error"]
        left.set_ylabel("validation error (%)")
    for label, ants, style in (
        ("earlier", visits["iteration"] < iteration, ".C0"),
        ("now", visits["iteration"] == iteration, "oC3"),
    ):
        left.plot(np.log10(visits["C"][ants]), heights[ants], style, label=label, clip_on=False)
    left.set_xlabel("log10 of the penalty C")
    left.legend(loc="upper left", fontsize="small")
    table = right.imshow(
        pheromones[iteration], vmin=0, vmax=pheromones.max(), cmap="viridis", aspect="auto", origin="lower"
    )
    digits = ["C, first", "C, second", "gamma, first", "gamma, second"][: pheromones.shape[2]]
    right.set(xlabel="digit", ylabel="value of the digit", yticks=range(10))
    right.set_xticks(range(len(digits)), [digit.replace(" ", "\n") for digit in digits])
    right.grid(False)
    figure.colorbar(table, label="pheromone")
    return figure


def _outputs(net: Any, layers: list, inputs: np.ndarray) -> list[np.ndarray]:
    import keras

    outputs = keras.Model(net.input, [layer.output for layer in layers])(inputs)
    return [keras.ops.convert_to_numpy(each)[0] for each in keras.tree.flatten(outputs)]
