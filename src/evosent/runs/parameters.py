"""A notebook's annotated parameters cell is its only schema. This reads it, and checks values against it."""

import ast
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, TypeAdapter, ValidationError

from evosent.errors import InputError, suggest

Share = Annotated[float, Field(ge=0, le=1)]
Sources = str | list[str]  # under a name, since papermill cannot read a parameter whose annotation has a "|"
_TYPES = {
    "NonNegativeInt": NonNegativeInt,
    "PositiveFloat": PositiveFloat,
    "PositiveInt": PositiveInt,
    "Share": Share,
    "Sources": Sources,
}
_READING = ("text_column", "label_column", "sheet", "encoding", "labels", "positive_label")
_PARAMETERS_CELL = re.compile(r"^(output_dir|runs_dir): str = ", re.MULTILINE)
_CHOICES = re.compile(r"#.*\b(?:one|any) of: ([\w-]+(?:, [\w-]+)*)")
_INJECTED_CELL = "# Parameters\n"

# nbval keeps no history in `In`, so cells are also noted as they run.
_executed: list[str] = []
if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    _shell.events.register("pre_run_cell", lambda cell: _executed.append(cell.raw_cell))

__all__ = ["NonNegativeInt", "PositiveFloat", "PositiveInt", "Share", "Sources", "check_parameters", "reading_options"]


def read_schema(cell: str) -> dict[str, tuple[Any, Any]]:
    """Each parameter's type and default.

    A comment with "one of: a, b" or "any of: a, b" gives its choices. `Literal` would hide it from papermill.
    """
    schema, lines = {}, cell.splitlines()
    for node in ast.parse(cell).body:
        if isinstance(node, ast.AnnAssign) and node.value:
            kind, default = (eval(ast.unparse(part), dict(_TYPES)) for part in (node.annotation, node.value))
            if listed := _CHOICES.search(lines[node.lineno - 1]):
                choice: Any = Literal[tuple(listed[1].split(", "))]
                kind = list[choice] if get_origin(kind) is list else choice
            schema[ast.unparse(node.target)] = kind, default
    return schema


def validate(schema: Mapping[str, tuple[Any, Any]], values: Mapping[str, Any]) -> dict[str, Any]:
    """All parameters as their stated types, with `values` in place of the defaults."""
    for name in values.keys() - schema.keys():
        raise InputError(f"Unknown parameter '{name}'.{suggest(str(name), schema)}")
    return {name: _converted(name, kind, values.get(name, default)) for name, (kind, default) in schema.items()}


def check_parameters(namespace: dict[str, Any]) -> dict[str, Any]:
    """Check a running notebook's parameters, given its `globals()`, and replace each with its stated type."""
    cells = [*namespace["In"], *_executed]
    latest = max((at for at, cell in enumerate(cells) if _PARAMETERS_CELL.search(cell)), default=None)
    if latest is None:
        raise InputError("Run the parameters cell first.")
    schema = read_schema(cells[latest])
    injected = [
        node for cell in cells[latest + 1 :] if cell.startswith(_INJECTED_CELL) for node in ast.parse(cell).body
    ]
    names = [*schema, *(ast.unparse(node.targets[0]) for node in injected if isinstance(node, ast.Assign))]
    parameters = validate(schema, {name: namespace.get(name) for name in names})
    namespace.update(parameters)
    return parameters


def _converted(name: str, kind: Any, value: Any) -> Any:
    is_several = kind == Sources and isinstance(value, str) and "," in value and not Path(value).expanduser().exists()
    if is_several or (get_origin(kind) is list and not isinstance(value, list | tuple)):
        # A command line gives "a,b", or one value.
        value = [part.strip(" '\"") for part in str(value).strip("[]").split(",") if part.strip()]
    try:
        if isinstance(value, bool) and kind is not bool:
            raise InputError(f"The parameter '{name}' cannot be {value}: it is not a switch.")
        return TypeAdapter(kind, config=ConfigDict(coerce_numbers_to_str=True)).validate_python(value)
    except ValidationError as error:
        problem = error.errors()[0]
        item = get_args(kind)[0] if get_origin(kind) is list else kind
        hint = (
            suggest(str(problem["input"]), map(str, get_args(item)))
            if get_origin(item) is Literal
            else f" {problem['msg']}."
        )
        raise InputError(f"The parameter '{name}' cannot be {problem['input']!r}.{hint}") from None


def reading_options(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters that say how to read a user's own table."""
    return {name: parameters[name] for name in _READING if name in parameters}
