"""Fit models on shared splits, compare them, and turn the comparisons into verdicts."""

from evosent.evaluation.claims import Claims
from evosent.evaluation.correlations import correlation_estimates, correlations
from evosent.evaluation.published import Published
from evosent.evaluation.results import Results
from evosent.evaluation.statistics import proportion, simulated_lead
from evosent.evaluation.trials import Trial, compare, fit_for_use, search_only
