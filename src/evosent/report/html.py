"""An executed notebook as one page that needs no network."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import jinja2
import nbformat
from latex2mathml.converter import convert
from nbconvert.filters import strip_ansi
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

RUN_FILES = ("metrics.csv", "claims.csv", "run.json")
_FROM_PAPERMILL = {"injected-parameters", "papermill-error-cell-tag"}
_HEADING = re.compile(r'<h([12]) id="([^"]+)">(.*?)<a class="anchor-link"')
_OTHER_REPORTS = re.compile('(?<=<div id="reports">).*?(?=</div>)')


class _Renderer(IPythonRenderer):
    """Browsers set MathML themselves."""

    def block_math(self, body: str) -> str:
        return f'<div class="equation">{convert(body, display="block")}</div>'

    def inline_math(self, body: str) -> str:
        return convert(body)


def render(
    notebook: Sequence[Any], page: Path, failure: str = "", files: Sequence[str] = (), subtitle: str = ""
) -> None:
    """Code is folded away, and standard error, where warnings and progress go, is left out. `files` are linked to."""
    formatter, markdown = HtmlFormatter(), MarkdownWithMath(renderer=_Renderer(escape=False))
    cells: list[Any] = []
    for cell in notebook:
        if _FROM_PAPERMILL & set(cell.metadata.get("tags", ())):
            continue
        if cell.cell_type == "code":
            outputs = [output for output in cell.outputs if "run_folder" not in output.get("metadata", ())]
            cell.outputs = [output for output in outputs if output.get("name") != "stderr"]
            if cells and cells[-1].get("outputs") == []:  # cells that show nothing share the next one's fold
                cell.source = f"{cells.pop().source}\n\n{cell.source}"
            cell["html"] = cell.source and highlight(cell.source, PythonLexer(), formatter)
        else:
            cell["html"] = markdown.render(cell.source)
        cells.append(cell)
    if subtitle:
        cells[0]["html"] = cells[0]["html"].replace(
            '<a class="anchor-link"', f' ({escape(subtitle)})<a class="anchor-link"', 1
        )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("evosent.report", "."), autoescape=True, trim_blocks=True
    )
    templates.filters["strip_ansi"] = strip_ansi
    headings = [found for cell in cells for found in _HEADING.findall(cell["html"])]
    html = templates.get_template("page.html.j2").render(
        cells=cells, headings=headings, failure=failure, files=files, code_style=formatter.get_style_defs(".highlight")
    )
    page.write_text(html, encoding="utf-8")


def render_summary(title: str, parts: Sequence[str], page: Path) -> None:
    """A run's findings, tables and figures alone, which even a run in JupyterLab can write."""
    outputs = [nbformat.v4.new_output("display_data", {"text/html": part}) for part in parts]
    cells = [nbformat.v4.new_markdown_cell(f"# {title}"), nbformat.v4.new_code_cell(outputs=outputs)]
    render(cells, page, files=RUN_FILES)


def with_links(html: str, reports: Mapping[str, str]) -> str:
    """A report that leads to these others, which are not yet known when it is rendered."""
    links = "".join(f'<a href="{escape(address)}">{escape(name)}</a>' for name, address in reports.items())
    return _OTHER_REPORTS.sub(lambda _: f"<strong>Other reports</strong>{links}", html)
