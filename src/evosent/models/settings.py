"""Checks of an estimator's settings, made before any training."""

from collections.abc import Collection
from numbers import Integral, Real

from evosent.errors import InputError, suggest


def require_counts(estimator: object, *names: str, optional: bool = False) -> None:
    for name in names:
        value = getattr(estimator, name)
        if not (optional and value is None) and not (isinstance(value, Integral) and int(value) >= 1):
            raise InputError(f"{name} must be a whole number of 1 or more, not {value!r}.")


def require_fractions(estimator: object, *names: str, allow_zero: bool = False) -> None:
    for name in names:
        value = getattr(estimator, name)
        if not (isinstance(value, Real) and (0 < float(value) < 1 or allow_zero and value == 0)):
            raise InputError(f"{name} must lie between 0 and 1, not {value!r}.")


def require_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"Unknown {name} {value!r}.{suggest(str(value), choices)}")
