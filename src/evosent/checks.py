"""The types and ranges of settings and parameters, and their check."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

import numpy as np
from pydantic import ConfigDict, Field, PositiveFloat, TypeAdapter, ValidationError

from evosent.errors import InputError, suggest

Share = Annotated[float, Field(ge=0, le=1)]
ShareBelowOne = Annotated[float, Field(ge=0, lt=1)]
Fraction = Annotated[float, Field(gt=0, lt=1)]
Penalties = Annotated[Sequence[PositiveFloat], Field(min_length=1)]


def checked(name: str, kind: Any, value: Any, *, strict: bool = True) -> Any:
    """`value` as a `kind`, or an error that names it. Unless `strict`, "3" will do for 3."""
    try:
        return _adapter(kind).validate_python(_plain(value), strict=strict)
    except ValidationError as error:
        problem, choices = error.errors()[0], _choices(kind)
        hint = suggest(str(problem["input"]), choices) if problem["type"] == "literal_error" else f" {problem['msg']}."
        raise InputError(f"{name} cannot be {problem['input']!r}.{hint}") from None


@cache
def _adapter(kind: Any) -> TypeAdapter:
    return TypeAdapter(kind, config=ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True))


def _plain(value: Any) -> Any:
    """NumPy's numbers, as a grid search hands them out, as Python's."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return type(value)(map(_plain, value)) if type(value) in (list, tuple) else value


def _choices(kind: Any) -> list[str]:
    if get_origin(kind) is Literal:
        return list(map(str, get_args(kind)))
    return [choice for part in get_args(kind) for choice in _choices(part)]
