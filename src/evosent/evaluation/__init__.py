"""Fit models on shared splits, compare them, and turn the comparisons into verdicts."""

from evosent.evaluation.claims import Claims
from evosent.evaluation.results import Results
from evosent.evaluation.statistics import proportion, strongest, weakest
from evosent.evaluation.trials import Trial, compare, fit_for_use

__all__ = ["Claims", "Results", "Trial", "compare", "fit_for_use", "proportion", "strongest", "weakest"]
