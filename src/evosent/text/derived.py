"""Look-up tables that an object builds from its attributes, and that are never saved, pickled or hashed with it."""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary


class derived[Table]:
    """As `cached_property`, but kept outside `vars()`. A table that refers to its owner would never be freed."""

    def __init__(self, build: Callable[[Any], Table]) -> None:
        self.build = build
        self.tables: WeakKeyDictionary[Any, Table] = WeakKeyDictionary()

    def __get__(self, owner: Any, owner_type: type | None = None) -> Table:
        if owner is None:
            return self  # type: ignore[return-value]
        if owner not in self.tables:
            self.tables[owner] = self.build(owner)
        return self.tables[owner]

    def __delete__(self, owner: Any) -> None:
        self.tables.pop(owner, None)
