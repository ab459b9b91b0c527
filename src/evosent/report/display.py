"""A table as a notebook shows it, and as a spreadsheet or a thesis takes it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

VERDICT_COLOURS = {
    "supported": "#c7e9dc",
    "contradicted": "#f6c0a0",
    "did not transfer": "#fde3b8",
    "inconclusive": "#e4e8ee",
    "not tested": "#f4f4f4",
}
_FORMULA = re.compile(r"(?![-+]?[\d.]+$)[-=+@\t\r]")


@dataclass(frozen=True)
class Table:
    """Every cell shows as text, in its own direction. A cell that is a key of `links` leads to that address."""

    frame: pd.DataFrame
    caption: str = ""
    links: Mapping[str, str] = field(default_factory=dict)

    def flat(self) -> pd.DataFrame:
        """One header row, with a named index as ordinary columns."""
        frame = self.frame.reset_index(drop=not any(self.frame.index.names))
        names = [", ".join(filter(None, map(str, name))) if isinstance(name, tuple) else name for name in frame.columns]
        return frame.set_axis(names, axis=1)

    def __repr__(self) -> str:
        return f"{self.caption}\n{self.flat().map(_text).to_string(index=False)}"

    def _repr_html_(self) -> str:
        frame = self.flat()
        head = "".join(f'<th dir="auto" style="text-align:start">{escape(str(name))}</th>' for name in frame.columns)
        body = "".join(f"<tr>{''.join(map(self._cell, row))}</tr>" for row in frame.itertuples(index=False))
        caption = f'<p class="caption">{escape(self.caption)}</p>' if self.caption else ""
        table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        return f'<div class="mathjax_ignore">{caption}{table}</div>'

    def _cell(self, value: Any) -> str:
        text = _text(value)
        style = "text-align:start" + (";white-space:nowrap" if len(text) < 26 else "")
        if text in VERDICT_COLOURS:
            style += f";background:{VERDICT_COLOURS[text]};color:#111"
        content = f'<a href="{escape(self.links[text])}">{escape(text)}</a>' if text in self.links else escape(text)
        return f'<td dir="auto" style="{style}">{content}</td>'

    def markdown(self) -> str:
        def line(cells: Any) -> str:
            return "| " + " | ".join(_text(cell).replace("|", r"\|") for cell in cells) + " |"

        frame = self.flat()
        return "\n".join(map(line, [frame.columns, ["---"] * frame.shape[1], *frame.itertuples(index=False)]))

    def export(self, folder: Path, name: str) -> None:
        write_csv(self.flat(), folder / f"{name}.csv")
        latex = self.flat().map(_text).to_latex(index=False, escape=True)
        (folder / f"{name}.tex").write_text(latex.replace("−", "$-$"), encoding="utf-8")


def _text(value: Any) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return "" if value is None else str(value)


def spreadsheet_csv(frame: pd.DataFrame, header: bool = True, separator: str = ",") -> str:
    """CSV in which no text can run as a formula: such a text gains the apostrophe that spreadsheets read as "text"."""

    def defused(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = frame.apply(lambda column: column if pd.api.types.is_numeric_dtype(column) else column.map(defused))
    return safe.rename(columns=defused).to_csv(index=False, header=header, sep=separator, lineterminator="\r\n")


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    text = spreadsheet_csv(frame)
    # Excel needs the byte-order mark to read anything beyond ASCII.
    path.write_text(text, encoding="ascii" if text.isascii() else "utf-8-sig", newline="")
