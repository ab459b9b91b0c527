"""Estimators that declare each setting once, with its type, range and default."""

from dataclasses import dataclass, fields
from typing import Any, dataclass_transform

from sklearn.base import BaseEstimator

from evosent.checks import checked


@dataclass_transform(eq_default=False)
class Estimator(BaseEstimator):
    """A subclass lists its settings as a dataclass does. As scikit-learn asks, they are checked only by `fit`."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclass(cls, eq=False, repr=False)

    def check_settings(self) -> None:
        for setting in fields(self):
            checked(setting.name, setting.type, getattr(self, setting.name))
