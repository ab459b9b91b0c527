"""A notebook's parameters cell is its only schema. This reads it, and checks values against it."""

import ast
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from types import GenericAlias
from typing import Any, Literal, get_origin

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from evosent.checks import Share, checked
from evosent.errors import InputError, suggest
from evosent.runs.notebook import assignments, check_spelling, find_notebook

Sources = str | list[str]  # under a name, since papermill cannot read a parameter whose annotation has a "|"
_TYPES = {
    "NonNegativeInt": NonNegativeInt,
    "PositiveFloat": PositiveFloat,
    "PositiveInt": PositiveInt,
    "Share": Share,
    "Sources": Sources,
}
_READING = (
    "text_column",
    "label_column",
    "sheet",
    "encoding",
    "labels",
    "positive_label",
    "neutral",
    "split_column",
    "test_dataset",
)
# `Run` and the loaders read these, so a notebook needs them although none of its cells names them.
_READ_FOR_IT = (*_READING, "seed", "run_name", "output_dir", "jobs", "threads", "device", "scheduler")
_PARAMETERS_CELL = re.compile(r"^(output_dir|scheduler): str = ", re.MULTILINE)
_CHOICES = re.compile(r"#.*\b(?:one|any) of: ([\w-]+(?:, [\w-]+)*)")
_OWN_SPLITS = ("split_column", "test_dataset", "folds")
_INJECTED_CELL = "# Parameters\n"

_executed: list[str] = []


def note_cells() -> None:
    """nbval keeps no history in `In`, so cells are also noted as they run."""
    if not _executed and (shell := sys.modules["IPython"].get_ipython()):
        _executed.append("")
        shell.events.register("pre_run_cell", lambda cell: _executed.append(cell.raw_cell))


def read_schema(cell: str, earlier: str = "") -> dict[str, tuple[Any, Any]]:
    """Each parameter's type and default.

    One without a type has the type that was stated for it before, here or in `earlier`, or else its default's.
    A comment with "one of: a, b" or "any of: a, b" gives its choices. `Literal` would hide it from papermill.
    """
    schema, stated, code = {}, {}, f"{earlier}\n{cell}"
    for name, node in assignments(code):
        default = _evaluated(node.value)
        if isinstance(node, ast.AnnAssign):
            stated[name] = _evaluated(node.annotation) or Any
        kind = stated.get(name) or _type_of(default)
        if listed := _CHOICES.search(code.splitlines()[node.lineno - 1]):
            choice: Any = Literal[tuple(listed[1].split(", "))]
            kind = stated[name] = list[choice] if get_origin(kind) is list else choice
        schema[name] = kind, default
    return {name: schema[name] for name, _ in assignments(cell)}


def _evaluated(node: Any) -> Any:
    """None for an expression that only the running notebook can work out."""
    try:
        return eval(ast.unparse(node), dict(_TYPES))
    except NameError:
        return None


def _type_of(default: Any) -> Any:
    if isinstance(default, list):
        kinds = set(map(_type_of, default))
        return GenericAlias(list, kinds.pop() if len(kinds) == 1 else Any)
    return {bool: bool, str: str, int: int | float, float: int | float}.get(type(default), Any)


def validate(schema: Mapping[str, tuple[Any, Any]], values: Mapping[str, Any]) -> dict[str, Any]:
    """All parameters as their stated types, with `values` in place of the defaults."""
    for name in values.keys() - schema.keys():
        raise InputError(f"Unknown parameter '{name}'.{suggest(str(name), schema)}")
    given = {name: default for name, (_, default) in schema.items() if default is not None} | dict(values)
    return {name: _converted(name, schema[name][0], value) for name, value in given.items()}


def check_parameters(namespace: dict[str, Any]) -> dict[str, Any]:
    """Check a running notebook's parameters, given its `globals()`, and replace each with its stated type."""
    cells = [*namespace["In"], *_executed]
    versions = [at for at, cell in enumerate(cells) if _PARAMETERS_CELL.search(cell)]
    if not versions:
        raise InputError("Run the parameters cell first.")
    latest = versions[-1]
    declared = [name for name, _ in assignments(cells[latest])]
    notebook = find_notebook(declared, namespace.get("__session__"))
    check_spelling(declared, notebook, _READ_FOR_IT)
    schema = read_schema(cells[latest], "\n".join([notebook.parameters, *(cells[at] for at in versions)]))
    # A parameter whose line is gone must not live on in the kernel, where it would be used and not recorded.
    for name in namespace.pop("__parameters__", set()) - schema.keys():
        namespace.pop(name, None)
    injected = "\n".join(cell for cell in cells[latest + 1 :] if cell.startswith(_INJECTED_CELL))
    names = [*schema, *(name for name, _ in assignments(injected))]
    parameters = validate(schema, {name: namespace.get(name) for name in names})
    if parameters.get("folds") == 1 or sum(bool(parameters.get(name)) for name in _OWN_SPLITS) > 1:
        raise InputError(f"Set at most one of {', '.join(_OWN_SPLITS)}. Folds must be 0, or else 2 or more.")
    namespace.update(parameters, __parameters__=set(parameters))
    return parameters


def _converted(name: str, kind: Any, value: Any) -> Any:
    is_several = kind == Sources and isinstance(value, str) and "," in value and not Path(value).expanduser().exists()
    if is_several or (get_origin(kind) is list and not isinstance(value, list | tuple)):
        # A command line gives "a,b", or one value.
        value = [part.strip(" '\"") for part in str(value).strip("[]").split(",") if part.strip()]
    if isinstance(value, bool) and kind not in (bool, Any):
        raise InputError(f"The parameter '{name}' cannot be {value}: it is not a switch.")
    return checked(f"The parameter '{name}'", kind, value, strict=False)


def reading_options(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that say how to read a user's own table."""
    return {name: parameters[name] for name in _READING if name in parameters}
