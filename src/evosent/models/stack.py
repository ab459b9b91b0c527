"""Several models joined into one."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from pydantic import PositiveInt
from sklearn.utils.validation import check_is_fitted

from evosent.models.base import Classifier, fit, fit_again, seeded
from evosent.models.calibration import as_margins
from evosent.tasks import run_tasks


class Stack(Classifier):
    """`members`, fitted afresh and joined by a `calibration` that `Results.stack` found on validation rows."""

    spreads_candidates = True

    members: Sequence[Any]
    calibration: Any
    threads: PositiveInt = 1

    def _checked(self, X: Any, *, training: bool = False) -> Any:
        return X  # each member checks its own

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        self.check_settings()
        rows = self._split(X, y, X_val, y_val, fraction=0, seed=0)
        tasks = [(seeded(member, self._seed()), *rows) for member in self.members]
        self.members_ = run_tasks(fit, tasks, label="members", threads=self.threads)
        return self

    def fit_again(self, X: Any, y: Any) -> Self:
        for member in self.members_:
            fit_again(member, X, self._learn_classes(y))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "members_")
        return self.calibration.probabilities(as_margins([member.predict_proba(X) for member in self.members_]))

    @property
    def class_weights_(self) -> np.ndarray:
        return self.calibration.class_weights
