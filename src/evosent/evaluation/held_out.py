"""Joining models and choosing among them, on rows that none of them was trained on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from evosent.evaluation.statistics import over_splits
from evosent.evaluation.trials import Trial
from evosent.models.calibration import as_margins
from evosent.models.stack import Stack, weigh, weighed_out_of_fold

FEWEST_TO_CHOOSE = 200  # held-out rows; fewer would choose by luck
ONE_STANDARD_ERROR = 0.68


def stacked(name: str, members: Sequence[Trial]) -> Trial:
    """Its own validation probabilities are out of fold too, so that a choice does not favour it."""
    rows = _held_out_of_all(members)
    split = replace(min((trial.split for trial in members), key=lambda split: len(split.validation)), validation=rows)
    margins, codes = as_margins([trial.held_out(rows) for trial in members]), split.data.y[rows]
    calibration = weigh(margins, codes, np.bincount(split.data.y[split.train]))
    fitted = [trial.estimator for trial in members]
    return Trial(
        name,
        split,
        calibration.probabilities(as_margins([trial.probabilities for trial in members])),
        weighed_out_of_fold(margins, codes),
        sum(trial.seconds for trial in members),
        None,
        {f"weight of {trial.model}": weight for trial, weight in zip(members, calibration.weights, strict=True)},
        None if any(each is None for each in fitted) else Stack.of(fitted, calibration),
        calibration.class_weights,
        tuple(trial.model for trial in members),
    )


def cautious_choice(trials: Sequence[Trial], safest: Sequence[str] = ()) -> Trial:
    """Each in turn takes the lead only if it is ahead by more than the standard error of the paired gap."""
    if len(trials[0].split.validation) < FEWEST_TO_CHOOSE:
        return next((trial for model in safest for trial in trials if trial.model == model), trials[0])
    return reduce(lambda leader, rival: rival if _is_clearly_ahead(rival, leader) else leader, trials)


def _is_clearly_ahead(trial: Trial, other: Trial) -> bool:
    if len(rows := _held_out_of_all([trial, other])) < FEWEST_TO_CHOOSE:
        return False
    predicted = [[(each.held_out(rows) * each.class_weights).argmax(axis=1)] for each in (trial, other)]
    gap = over_splits("macro_f1", [trial.split.data.y[rows]], predicted, 0, same_rows=True)
    return gap.interval(ONE_STANDARD_ERROR)[0] > 0


def _held_out_of_all(trials: Sequence[Trial]) -> np.ndarray:
    return reduce(lambda rows, others: rows[np.isin(rows, others)], [trial.split.validation for trial in trials])
