"""Checks of an estimator's settings, made before any training."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from evosent.errors import InputError, suggest


def require_count(name: str, value: object, least: int = 1) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise InputError(f"{name} must be a whole number of {least} or more, not {value!r}.")


def require_counts(estimator: object, *names: str, optional: bool = False) -> None:
    for name in names:
        if not (optional and getattr(estimator, name) is None):
            require_count(name, getattr(estimator, name))


def require_fractions(estimator: object, *names: str, allow_zero: bool = False, allow_one: bool = False) -> None:
    for name in names:
        value = getattr(estimator, name)
        is_allowed_end = (allow_zero and value == 0) or (allow_one and value == 1)
        if not (isinstance(value, Real) and (0 < float(value) < 1 or is_allowed_end)):
            raise InputError(f"{name} must lie between 0 and 1, not {value!r}.")


def require_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"Unknown {name} {value!r}.{suggest(str(value), choices)}")


def require_breeding(ga: Any) -> None:
    """The settings that both genetic algorithms have."""
    require_counts(ga, "population_size", "generations", "n_parents")
    require_fractions(ga, "mutation_rate", allow_zero=True, allow_one=True)
    if ga.n_parents >= ga.population_size:
        raise InputError(f"population_size must exceed n_parents ({ga.n_parents}), to leave room for children.")
