"""An executed notebook as one page that needs no network."""

import re
from pathlib import Path
from typing import Any

import jinja2
import nbformat
from nbconvert.filters import markdown2html_mistune, strip_ansi
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

_FROM_PAPERMILL = {"injected-parameters", "papermill-error-cell-tag"}
_HEADING = re.compile(r'<h([12]) id="([^"]+)">(.*?)<a class="anchor-link"')


def render(notebook: Path, page: Path, failure: str = "") -> None:
    """Code is folded away, and standard error, where warnings and progress go, is left out."""
    formatter = HtmlFormatter()
    cells: list[Any] = []
    for cell in nbformat.read(notebook, as_version=4).cells:
        if _FROM_PAPERMILL & set(cell.metadata.get("tags", ())):
            continue
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            if cells and cells[-1].get("outputs") == []:  # cells that show nothing share the next one's fold
                cell.source = f"{cells.pop().source}\n\n{cell.source}"
            cell["html"] = highlight(cell.source, PythonLexer(), formatter)
        else:
            cell["html"] = markdown2html_mistune(cell.source)
        cells.append(cell)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("evosent.report", "."), autoescape=True, trim_blocks=True
    )
    templates.filters["strip_ansi"] = strip_ansi
    headings = [found for cell in cells for found in _HEADING.findall(cell["html"])]
    html = templates.get_template("page.html.j2").render(
        cells=cells, headings=headings, failure=failure, code_style=formatter.get_style_defs(".highlight")
    )
    page.write_text(html, encoding="utf-8")
