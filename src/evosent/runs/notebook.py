"""The notebooks as files: where they are, and which parameters their cells expect."""

import ast
import builtins
import json
import symtable
from collections.abc import Collection, Iterable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from evosent.errors import InputError

_PACKAGE = Path(__file__).parents[1]


class Notebook(NamedTuple):
    parameters: str
    other_cells: list[str]


def shipped_project() -> Path:
    """The notebooks and params inside an installed package, or those of the checkout that it runs from."""
    return _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parents[1]


def project_folder() -> Path:
    return Path.cwd() if Path("notebooks/00_overview.ipynb").exists() and Path("params").is_dir() else shipped_project()


def read_notebook(path: Path) -> Notebook:
    parameters: list[str] = []
    other_cells: list[str] = []
    for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            is_parameters = "parameters" in cell["metadata"].get("tags", ())
            (parameters if is_parameters else other_cells).append("".join(cell["source"]))
    return Notebook("\n".join(parameters), other_cells)


def assignments(code: str) -> list[tuple[str, ast.Assign | ast.AnnAssign]]:
    """Each `name = value` and `name: type = value`, in order."""
    nodes = [node for node in ast.parse(code).body if isinstance(node, ast.Assign | ast.AnnAssign) and node.value]
    return [
        (target.id, node)
        for node in nodes
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
        if isinstance(target, ast.Name)
    ]


def find_notebook(declared: Collection[str], session: str | None) -> Notebook:
    """The file that a kernel is running, or else the one that it was copied from, or else an empty one.

    JupyterLab names its `session` after the file. Nothing else tells a kernel, so the likest parameters decide.
    """
    paths = [Path(session or ""), *Path.cwd().glob("*.ipynb"), *project_folder().glob("notebooks/*.ipynb")]
    found, best = Notebook("", []), 0.7
    for path in paths:
        with suppress(OSError, ValueError, KeyError, SyntaxError):
            notebook = read_notebook(path)
            theirs = {name for name, _ in assignments(notebook.parameters)}
            if (likeness := len(theirs.intersection(declared)) / len(theirs.union(declared))) > best:
                found, best = notebook, likeness
    return found


def check_spelling(declared: Collection[str], notebook: Notebook, also_read: Iterable[str]) -> None:
    """Refuse a parameter that no cell expects, if it is nearly the name of one that is.

    The notebook's own parameters cell cannot tell, since JupyterLab saves a slip along with everything else.
    """
    read, defined = _names(notebook.other_cells)
    expected = (read - defined).union(also_read)
    for name in sorted(set(declared) - expected):
        meant = expected.difference(declared)
        if name not in read:  # it may be a second line for a parameter, but `more_epochs` is no slip for `epochs`
            meant |= {other for other in expected if other not in name}
        if nearest := get_close_matches(name, meant, n=1, cutoff=0.75):
            raise InputError(
                f"Unknown parameter '{name}'. Did you mean '{nearest[0]}'? If not, give yours a less similar name."
            )


def _names(cells: Iterable[str]) -> tuple[set[str], set[str]]:
    """The global names that these cells read, and those that they or Python define."""
    read, defined = set[str](), set(dir(builtins))
    for cell in cells:
        with suppress(SyntaxError):  # a cell with one of IPython's magics
            scopes = [symtable.symtable(cell, "cell", "exec")]
            for scope in scopes:
                scopes += scope.get_children()
                for name in filter(symtable.Symbol.is_global, scope.get_symbols()):
                    read |= {name.get_name()} if name.is_referenced() else set()
                    defined |= {name.get_name()} if name.is_assigned() or name.is_imported() else set()
    return read, defined
