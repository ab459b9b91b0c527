"""A paper's claims, and the verdicts that a run's estimates give them."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from evosent.data import Dataset
from evosent.evaluation.published import Published
from evosent.evaluation.results import Metric, Results
from evosent.evaluation.statistics import LEVEL, Estimate, Estimates, proportion

VERDICTS = {
    "supported": "Our interval is above zero, and reaches the published size",
    "smaller than claimed": "It is above zero, but wholly below the published size",
    "not found": "It holds zero, and is wholly below the published size, or below one point where none is published",
    "reversed": "It is wholly below zero",
    "inconclusive": "It holds both zero and the published size",
    "not tested": "The run cannot judge the claim, for the reason given",
}
PRIMARY_CLAIMS = 3  # of each paper, and their intervals are widened for as many tests
MARGIN = 0.01
COLUMNS = "claim source dataset protocol paper ours low high p_adjusted verdict reason primary footing kind".split()  # noqa: SIM905
Judge = Callable[[Dataset, Estimate, float, float], tuple[str, str]]
"""From the data, our estimate, the published figure and the interval's level, to a verdict and its reason."""


def verdict(low: float, high: float, published: float) -> str:
    """Of a lead with this interval. `published` is NaN where there is no size."""
    if high < 0:
        return "reversed"
    if low > 0:
        return "smaller than claimed" if high < published else "supported"
    return "not found" if high < (MARGIN if np.isnan(published) else published) else "inconclusive"


class Claims:
    """`paper_data` names the datasets that are the paper's own. `paper_budget` says whether the run's settings are, or
    is None where the paper states none. The first `primary` claim is the one that answers the report's title.
    """

    def __init__(
        self,
        results: Results,
        published: Published | None = None,
        *,
        paper_data: Collection[str] = (),
        paper_budget: bool | None = None,
    ) -> None:
        self.results, self.published = results, published or Published()
        self.paper_data, self.paper_budget = paper_data, paper_budget
        self._datasets = {data.name: data for data in results.datasets}
        self._rows: dict[str, list[dict[str, Any]]] = {}

    def lead(self, claim: str, source: str, model: str, rival: str, metric: Metric = "accuracy", **marks: Any) -> None:
        """`model` is ahead of `rival`, by as much as their published figures differ. `marks` go to `above_zero`."""

        def size(data: Dataset) -> float:
            return self._figure(model, metric, data) - self._figure(rival, metric, data)

        self.above_zero(claim, source, self.results.gap(model, rival, metric), size=size, **marks)

    def above_zero(
        self,
        claim: str,
        source: str,
        leads: Estimates,
        *,
        size: Callable[[Dataset], float] = lambda data: np.nan,
        primary: bool = False,
        remark: str = "",
    ) -> None:
        """Any lead. `remark` joins its footing, to say such things as that the rival was rebuilt."""

        def judge(data: Dataset, lead: Estimate, published: float, level: float) -> tuple[str, str]:
            if lead.is_one_fit:
                return "not tested", "One split shows nothing of its seed's luck. Raise the repeats"
            low, high = lead.interval(level)
            found = verdict(low, high, published)
            return found, VERDICTS[found]

        self._add(claim, source, leads, size, judge, kind="lead", primary=primary, remark=remark)

    def score(
        self,
        claim: str,
        source: str,
        model: str,
        metric: Metric = "accuracy",
        *,
        paper_rows: int,
        ours: Estimates | None = None,
        primary: bool = False,
        paper_budget: bool | None = None,
    ) -> None:
        """`model` reaches the score that the paper measured on `paper_rows`. `ours` replaces the run's estimates of it,
        and `paper_budget` the run's budget."""
        budget = self.paper_budget if paper_budget is None else paper_budget

        def judge(data: Dataset, score: Estimate, published: float, level: float) -> tuple[str, str]:
            if np.isnan(published) or data.name not in self.paper_data or not budget:
                return "not tested", "A published score is judged only on the paper's own data and budget"
            allowance = published - proportion(published, paper_rows).interval(level)[0]
            reach = score.value + np.hypot(np.nan_to_num(score.interval(level)[1] - score.value), allowance)
            reason = (
                f"Allowing for the sampling error of the paper's {paper_rows:,} rows, ours reaches {100 * reach:.1f}"
            )
            return "supported" if reach >= published else "smaller than claimed", reason

        scores = self.results.score(model, metric) if ours is None else ours
        self._add(
            claim,
            source,
            scores,
            lambda data: self._figure(model, metric, data),
            judge,
            "score",
            primary,
            budget=budget,
        )

    def below(self, claim: str, source: str, values: Estimates, *, limit: float) -> None:
        """A value lies under a limit that was fixed beforehand."""

        def judge(data: Dataset, value: Estimate, published: float, level: float) -> tuple[str, str]:
            low, high = value.interval(level)
            if np.isnan(low):
                return "not tested", "One split gives no interval. Raise the repeats"
            found = "supported" if high < limit else "reversed" if low > limit else "inconclusive"
            return found, f"It must lie below {100 * limit:g}"

        self._add(claim, source, values, lambda data: np.nan, judge, kind="limit")

    def untested(self, claim: str, source: str, reason: str, *, primary: bool = False) -> None:
        nothing = {(name, "strict"): Estimate(np.nan) for name in list(self._datasets)[:1]}
        self._add(claim, source, nothing, lambda data: np.nan, lambda *_: ("not tested", reason), "lead", primary)

    def verdicts(self) -> pd.DataFrame:
        """A row for each claim, dataset and protocol, the primary claims first."""
        rows = pd.DataFrame([row for rows in self._rows.values() for row in rows], columns=COLUMNS)
        return rows.sort_values("primary", ascending=False, kind="stable", ignore_index=True)

    def footing(self, data: Dataset, budget: bool | None = None) -> str:
        """Whether the data and budget are the paper's."""
        if data.origin != "public":
            return {"demo": "demo data", "user": "your data"}[data.origin]
        if not self.published.figures:
            return "public data"
        budgets = {True: "the paper's budget", False: "a smaller or changed budget", None: "a budget of our own"}
        whose = "the paper's data" if data.name in self.paper_data else "stand-in data"
        return f"{whose}, {budgets[self.paper_budget if budget is None else budget]}"

    def _figure(self, model: str, metric: Metric, data: Dataset) -> float:
        return self.published.figure(model, getattr(metric, "__name__", str(metric)), data)

    def _add(
        self,
        claim: str,
        source: str,
        estimates: Estimates,
        figure: Callable[[Dataset], float],
        judge: Judge,
        kind: str,
        primary: bool = False,
        remark: str = "",
        budget: bool | None = None,
    ) -> None:
        if not estimates:
            return self.untested(claim, source, "This run's settings leave it out", primary=primary)
        tests, self._rows[claim] = PRIMARY_CLAIMS if primary else 1, []
        level = 1 - (1 - LEVEL) / tests
        for (name, protocol), ours in estimates.items():
            data, p = self._datasets[name], min(ours.p * tests, 1) if kind == "lead" else np.nan
            found, reason = judge(data, ours, figure(data), level)
            footing = ", ".join(filter(None, [self.footing(data, budget), remark]))
            measured = (figure(data), ours.value, *ours.interval(level), p)
            row = (claim, source, name, protocol, *measured, found, f"{reason}.", primary, footing, kind)
            self._rows[claim].append(dict(zip(COLUMNS, row, strict=True)))
