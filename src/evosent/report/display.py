"""A table as a notebook shows it, and as a spreadsheet or a thesis takes it."""

import re
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from evosent.report.names import model_name

VERDICT_COLOURS = {
    "supported": "#c7e9dc",
    "smaller than claimed": "#fbf0b8",
    "not found": "#fde3b8",
    "reversed": "#f6c0a0",
    "inconclusive": "#e4e8ee",
    "not tested": "#f4f4f4",
}
LONGEST_OPEN = 40  # rows; a longer table would bury the story around it
_MODEL_COLUMNS = ("model", "ahead of", "chosen", "search")
_UNBROKEN = re.compile(r"\([−\d.]+ to [−\d.]+\)$|^[a-z0-9-]{1,16}$")  # an interval, or a short name
_FORMULA = re.compile(r"(?![-+]?[\d.]+$)[-=+@\t\r]")
_LATEX = {sign: rf"\{sign}" for sign in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "−": "$-$",
    "×": r"$\times$",
    "\n": " ",
    **{sign: f"${sign}$" for sign in "<>|"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after a row's end, LaTeX would take these for its options
}


@dataclass(frozen=True)
class Table:
    """Every cell shows as text, in its own direction, and a model under its readable name.

    A row with one of `links` leads there from its first cell, and one with one of `anchors` can be linked to. The
    frame's `attrs["scores"]` names the columns in which the highest of each dataset and metric is the best.
    """

    frame: pd.DataFrame
    caption: str = ""
    links: Sequence[str] = ()
    anchors: Sequence[str] = ()

    def flat(self) -> pd.DataFrame:
        """With a named index as ordinary columns."""
        frame = self.frame.reset_index(drop=not any(self.frame.index.names))
        return frame.assign(**{name: frame[name].map(model_name) for name in _MODEL_COLUMNS if name in frame})

    def __repr__(self) -> str:
        return f"{self.caption}\n{self.flat().map(_text).to_string(index=False)}"

    def _repr_html_(self) -> str:
        frame, rows = self.flat(), []
        for number, row in enumerate(frame.map(_text).itertuples(index=False)):
            links = [self.links[number] if self.links else "", *[""] * (len(row) - 1)]
            anchor = f' id="{escape(self.anchors[number])}"' if self.anchors else ""
            rows.append(f"<tr{anchor}>{''.join(map(_cell, frame.columns, row, links, strict=True))}</tr>")
        head = "".join(f'<th dir="auto" style="text-align:start">{escape(str(name))}</th>' for name in frame.columns)
        caption = f'<p class="caption">{escape(self.caption)}</p>' if self.caption else ""
        table = f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(rows)}</tbody></table>"
        return f'<div class="mathjax_ignore">{caption}{table}</div>'

    def folded_if_long(self) -> str:
        if (n_rows := len(self.frame)) <= LONGEST_OPEN:
            return self._repr_html_()
        return folded(f"{self.caption} Open its {n_rows} rows", replace(self, caption="")._repr_html_())

    def markdown(self) -> str:
        def line(cells: Any) -> str:
            return "| " + " | ".join(_text(cell).replace("|", r"\|") for cell in cells) + " |"

        frame = self.flat()
        return "\n".join(map(line, [frame.columns, ["---"] * frame.shape[1], *frame.itertuples(index=False)]))

    def latex(self, label: str) -> str:
        """It needs the packages booktabs and adjustbox."""
        frame = self.flat().map(_text)
        cells = frame.map(_latex)
        groups = [frame[name] for name in ("dataset", "metric") if name in frame] or [0] * len(frame)
        for name in self.frame.attrs.get("scores", ()):
            scores = pd.to_numeric(frame[name].str.partition(" ")[0])
            is_best = scores == scores.groupby(groups).transform("max")
            cells[name] = cells[name].mask(is_best, r"\textbf{" + cells[name] + "}")
        head = [_latex(name[:1].upper() + name[1:]) for name in frame.columns.astype(str).str.replace("_", " ")]
        widths = ["p{16em}" if frame[name].str.len().max() > 45 else "l" for name in frame]
        lines = [
            r"\begin{table}\centering",
            rf"\caption{{{_latex(self.caption)}}}\label{{tab:{label}}}",
            rf"\adjustbox{{max size={{\textwidth}}{{.9\textheight}}}}{{\begin{{tabular}}{{{''.join(widths)}}}\toprule",
            " & ".join(head) + r" \\\midrule",
            *(" & ".join(row) + r" \\" for row in cells.itertuples(index=False)),
            r"\bottomrule\end{tabular}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def export(self, folder: Path, name: str) -> None:
        write_csv(self.flat(), folder / f"{name}.csv")
        (folder / f"{name}.tex").write_text(self.latex(name), encoding="utf-8")


def _cell(column: Any, text: str, link: str) -> str:
    colour = f";background:{VERDICT_COLOURS[text]};color:#111" if text in VERDICT_COLOURS else ""
    content = f'<a href="{escape(link)}">{escape(text)}</a>' if link else escape(text)
    content = _UNBROKEN.sub(r'<span style="white-space:nowrap">\g<0></span>', content)
    return f'<td dir="auto" data-column="{escape(str(column))}" style="text-align:start{colour}">{content}</td>'


def _text(value: Any) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:z.3g}"
    return "" if value is None or value is pd.NA else str(value)


def _latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def folded(summary: str, html: str) -> str:
    return f'<details class="more"><summary>{escape(summary)}</summary>{html}</details>'


def png_html(png: bytes, description: str, width: int = 912) -> str:
    return f'<img alt="{escape(description)}" width="{width}" src="data:image/png;base64,{b64encode(png).decode()}">'


def spreadsheet_csv(frame: pd.DataFrame, header: bool = True, separator: str = ",") -> str:
    """CSV in which no text can run as a formula: such a text gains the apostrophe that spreadsheets read as "text"."""

    # The same text as `to_csv`, which looks at each character of a long review twice and takes four times as long.
    def written(cell: Any) -> str:
        text = f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else str(cell)
        is_plain = not (separator in text or '"' in text or "\n" in text or "\r" in text)
        return text if is_plain else '"' + text.replace('"', '""') + '"'

    def cells(column: pd.Series) -> list[str]:
        is_numeric = pd.api.types.is_numeric_dtype(column)
        texts = column.astype(str).tolist() if is_numeric else map(written, column.tolist())
        return ["" if is_missing else text for text, is_missing in zip(texts, column.isna().tolist(), strict=True)]

    rows = zip(*(cells(column) for _, column in frame.items()), strict=True)
    lines = map(separator.join, [map(written, frame.columns), *rows] if header else rows)
    return "".join((line or '""') + "\r\n" for line in lines)  # a blank line would not count as a row


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    text = spreadsheet_csv(frame)
    # Excel needs the byte-order mark to read anything beyond ASCII.
    path.write_text(text, encoding="ascii" if text.isascii() else "utf-8-sig", newline="")
