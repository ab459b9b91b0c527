"""What a reader calls each model and metric. The ids stay in the CSV files."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import pandas as pd

METRICS = {"f1": "F1", "macro_f1": "macro-F1"}
_MODELS = pd.read_csv(Path(__file__).with_name("models.csv"), sep=";", quoting=3)


@cache
def described(model: str) -> tuple[str, str]:
    """Its name, and a line on what it is."""
    for pattern, name, meaning in _MODELS.itertuples(index=False):
        if match := re.fullmatch(pattern, model):
            return match.expand(name), meaning
    return model, "Your own model"


def model_name(model: str) -> str:
    return described(model)[0]


def metric_name(metric: str) -> str:
    return METRICS.get(metric, metric)


def model_key(models: Iterable[str]) -> pd.DataFrame:
    return pd.DataFrame([(*described(model), model) for model in models], columns=["name", "what it is", "id"])
