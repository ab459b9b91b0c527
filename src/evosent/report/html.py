"""An executed notebook as one page that needs no network."""

import re
from pathlib import Path

import jinja2
import nbformat
from nbconvert.filters import markdown2html_mistune, strip_ansi
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

_HEADING = re.compile(r'<h([12]) id="([^"]+)">(.*?)<a class="anchor-link"')


def render(notebook: Path, page: Path, failure: str = "") -> None:
    """Code is folded away, and standard error, where warnings and progress go, is left out."""
    formatter = HtmlFormatter()
    cells = [
        cell
        for cell in nbformat.read(notebook, as_version=4).cells
        if "papermill-error-cell-tag" not in cell.metadata.get("tags", ())
    ]
    for cell in cells:
        is_code = cell.cell_type == "code"
        cell["html"] = (
            highlight(cell.source, PythonLexer(), formatter) if is_code else markdown2html_mistune(cell.source)
        )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("evosent.report", "."), autoescape=True, trim_blocks=True
    )
    templates.filters["strip_ansi"] = strip_ansi
    headings = [found for cell in cells for found in _HEADING.findall(cell["html"])]
    html = templates.get_template("page.html.j2").render(
        cells=cells, headings=headings, failure=failure, code_style=formatter.get_style_defs(".highlight")
    )
    page.write_text(html, encoding="utf-8")
