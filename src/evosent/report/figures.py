"""What every plot shares: one colour-blind-safe theme, panels, axes and a legend."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from evosent.report.names import model_name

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

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return as_png(self), {"width": screen_width(self)}


def screen_width(figure: Figure) -> int:
    """In a page's pixels, at which every figure's text has the same size."""
    return round(96 * figure.get_figwidth())


def as_png(figure: Figure) -> bytes:
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()


@theme()
def panels(
    titles: Sequence[str], height: float = 3.4, columns: int = 2, width: float = 7.5, **shared: Any
) -> tuple[Figure, list[Axes]]:
    columns = len(titles) if len(titles) <= 3 else columns
    rows = -(-len(titles) // columns)
    figure = _ThemedFigure((WIDTH if columns > 1 else width, height * rows), layout="constrained")
    FigureCanvasAgg(figure)  # seaborn measures its labels
    grid = figure.subplots(rows, columns, squeeze=False, **shared)
    for axes in grid.flat[len(titles) :]:
        axes.remove()
    for axes, title in zip(grid.flat, titles, strict=False):
        axes.set_title(title)
    return figure, list(grid.flat[: len(titles)])


def percent_tick(share: float, _: float) -> str:
    return f"{round(100 * share, 2):g}%"


def use_log_x(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axes.xaxis.set_minor_formatter(NullFormatter())


def one_legend(figure: Figure) -> Figure:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
        if legend := axes.get_legend():
            legend.remove()
    figure.legend(
        list(entries.values()),
        list(map(model_name, entries)),
        loc="outside lower center",
        ncols=len(entries) if len("".join(map(model_name, entries))) < 70 else 2,
        frameon=False,
    )
    return figure
