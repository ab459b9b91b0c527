"""The trials of a run, as tables and as estimates."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from evosent.data.dataset import Dataset
from evosent.errors import InputError, suggest
from evosent.evaluation.held_out import cautious_choice, stacked
from evosent.evaluation.statistics import Estimate, Estimates, across_splits, over_splits
from evosent.evaluation.trials import Trial

Metric = str | Callable[[Trial], float]


class Results:
    """Trials by model and split. Adding a trial again replaces it, so a notebook's cells can be rerun."""

    def __init__(self, trials: Iterable[Trial] = ()) -> None:
        self._trials = {(trial.model, *trial.split.key): trial for trial in trials}

    def __iter__(self) -> Iterator[Trial]:
        return iter(self._trials.values())

    def __add__(self, other: Iterable[Trial]) -> Results:
        return Results([*self, *other])

    def only(self, *models: str, protocol: str | None = None, dataset: str | None = None) -> Results:
        """The trials of these models, in this order, or of all models if none is named."""
        return Results(
            trial
            for model in models or self.models
            for trial in self
            if trial.model == model
            and protocol in (None, trial.split.protocol)
            and dataset in (None, trial.split.data.name)
        )

    def first(self, model: str, protocol: str = "strict") -> Trial:
        """The model's trial on the first split of the first dataset."""
        for trial in self.only(model, protocol=protocol):
            return trial
        raise InputError(f"No model '{model}' has run under the {protocol} protocol.{suggest(model, self.models)}")

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(trial.model for trial in self))

    @property
    def datasets(self) -> list[Dataset]:
        return list({trial.split.data.name: trial.split.data for trial in self}.values())

    def choose(self, name: str, among: Sequence[str], metric: str = "accuracy") -> Results:
        """Add the model `name`: on each split, whichever of `among` does best on that split's validation rows."""
        winners = (max(trials, key=lambda trial: trial.validation_score(metric)) for trials in self._rivals(among))
        return self + (_renamed(trial, name) for trial in winners)

    def recommend(self, name: str, among: Sequence[str], safest: Sequence[str] = ()) -> Results:
        """Add the model `name`: the first of `among`, unless a later one has a clearly better held-out macro-F1.

        With too few rows to choose, it is the first of `safest` that ran. Each split chooses for itself. A dataset's
        first split decides which model `name` is, and only the splits that agree with it count towards its score.
        """
        winners = [cautious_choice(trials, safest) for trials in self._rivals(among)]
        first = {trial.split.data.name: trial.model for trial in sorted(winners, key=_strict_then_by_repeat)[::-1]}
        others = Results(trial for trial in self if trial.model != name)
        return others + (_renamed(trial, name) for trial in winners if trial.model == first[trial.split.data.name])

    def stack(self, name: str, members: Sequence[str], also: Sequence[str] = ()) -> Results:
        """Add the model `name` on each split where all `members` ran: a stack of those, and of any of `also`."""
        groups = (trials for trials in self._rivals([*members, *also]) if {*members} <= {each.model for each in trials})
        return self + (stacked(name, trials) for trials in groups)

    def _rivals(self, models: Sequence[str]) -> Iterable[list[Trial]]:
        rivals = defaultdict(list)
        for trial in self.only(*models):
            rivals[trial.split.key].append(trial)
        return rivals.values()

    def score(self, model: str, metric: Metric = "accuracy") -> Estimates:
        """`metric` is accuracy, precision, recall, f1 or macro_f1, or a function that takes a trial to a share."""
        return self._estimates([model], metric)

    def gap(self, model: str, rival: str, metric: Metric = "accuracy") -> Estimates:
        """How far `model` is ahead of `rival`, on the splits that they share."""
        return self._estimates([model, rival], metric)

    def _estimates(self, models: Sequence[str], metric: Metric) -> Estimates:
        groups = defaultdict(list)
        for trials in self._side_by_side(models):
            groups[trials[0].split.key[:2]].append(trials)
        return {key: _estimate(splits, metric) for key, splits in groups.items()}

    def _side_by_side(self, models: Sequence[str]) -> Iterator[list[Trial]]:
        for trial in self.only(models[0]):
            keys = [(model, *trial.split.key) for model in models]
            if all(key in self._trials for key in keys):
                yield [self._trials[key] for key in keys]

    def metrics(self) -> pd.DataFrame:
        return pd.DataFrame(
            trial.identity
            | {"n_test": len(trial.truth), **{name: float(score) for name, score in trial.scores.items()}}
            | {"seconds": trial.seconds, "n_train": len(trial.split.train)}
            for trial in self
        )

    def summaries(self) -> pd.DataFrame:
        """What each fit chose, such as its C or its gene."""
        return pd.DataFrame(trial.identity | trial.summary for trial in self if trial.summary)

    def histories(self) -> pd.DataFrame:
        """Every search and epoch history, one under another."""
        frames = [trial.history.assign(**trial.identity) for trial in self if trial.history is not None]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def predictions(self) -> pd.DataFrame:
        def rows(trial: Trial) -> pd.DataFrame:
            names = np.array(trial.split.data.classes, dtype=object)
            outcome = {"label": names[trial.truth], "predicted": names[trial.predicted], "confidence": trial.confidence}
            return pd.DataFrame(trial.identity | {"row_id": trial.split.data.ids[trial.split.test]} | outcome)

        return pd.concat(map(rows, self), ignore_index=True)


def _renamed(trial: Trial, name: str) -> Trial:
    return replace(trial, model=name, summary=trial.summary | {"chosen": trial.model})


def _strict_then_by_repeat(trial: Trial) -> tuple[bool, int]:
    return trial.split.protocol != "strict", trial.split.repeat


def _estimate(splits: list[list[Trial]], metric: Metric) -> Estimate:
    first, by_model = splits[0][0].split, list(zip(*splits, strict=True))
    if any(not np.array_equal(trial.split.test, trials[0].split.test) for trials in splits for trial in trials):
        raise ValueError("A paired comparison needs the same test rows for every model.")
    if callable(metric):
        return across_splits([list(map(metric, trials)) for trials in by_model], len(first.train), len(first.test))
    orders = [np.argsort(trial.split.test) for trial in by_model[0]]
    same_rows = all(np.array_equal(np.sort(trial.split.test), np.sort(first.test)) for trial in by_model[0])
    truths = [trial.truth[order] for trial, order in zip(by_model[0], orders, strict=True)]
    predicted = [[trial.predicted[order] for trial, order in zip(trials, orders, strict=True)] for trials in by_model]
    return over_splits(metric, truths, predicted, len(first.train), same_rows)
