"""A paper's claims, and the verdicts that a run's estimates give them."""

from collections.abc import Collection, ItemsView, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evosent.data.dataset import Dataset
from evosent.evaluation.statistics import ALPHA, Estimate, Estimates, holm, proportion

VERDICTS = ("supported", "contradicted", "did not transfer", "inconclusive", "not tested")
COLUMNS = ["claim", "source", "dataset", "protocol", "paper", "ours", "low", "high", "p_adjusted", "verdict", "reason"]
Figure = float | Mapping[str, float] | None
"""A paper's figure: one for all datasets, one for each dataset's name, or none."""
_UNTESTED_DATA = {
    "demo": "Demo data, made for the project, gives no verdicts.",
    "user": "The paper makes no claim about your data.",
}


@dataclass(frozen=True)
class _Evidence:
    source: str
    paper: float
    ours: Estimate
    finding: str
    favourable: bool = False
    p: float = np.nan
    settled: str = ""  # a verdict that needs no significance
    is_gap: bool = False
    reconstructed: bool = False


class Claims:
    """Collects a notebook's claims, since Holm's adjustment needs them all before any verdict.

    `paper_data` names the datasets that are the paper's own, and `paper_budget` says whether the run's settings are,
    or is None where the paper states none.
    """

    def __init__(
        self, datasets: Sequence[Dataset], *, paper_data: Collection[str] = (), paper_budget: bool | None
    ) -> None:
        self.origins = {data.name: data.origin for data in datasets}
        self.paper_data, self.paper_budget = paper_data, paper_budget
        self._evidence: dict[tuple[str, str, str], _Evidence] = {}

    def figure(
        self,
        claim: str,
        source: str,
        paper: Figure,
        ours: Estimates,
        *,
        paper_n: int | Mapping[str, int],
        exact: bool = False,
        excuse: str = "",
    ) -> None:
        """We match or pass a share that the paper measured on `paper_n` rows. An `exact` one cannot be passed.

        `excuse` is a reason of our own why ours may be higher, which then counts for nothing.
        """
        for (dataset, protocol), estimate in self._measured(claim, source, ours):
            if np.isnan(figure := _for(dataset, paper)) and self.origins[dataset] == "public":
                continue
            theirs = Estimate(figure) if np.isnan(figure) else proportion(figure, int(_for(dataset, paper_n)))
            below, above = estimate.value < theirs.low, estimate.value > theirs.high
            place = "below" if below else "above" if above else "level with"
            finding = f"Ours is {place} the paper's figure, allowing for its sampling error"
            settled = "" if below or (above and exact) else "supported"
            if above and excuse:
                settled, finding = "inconclusive", f"{finding}, but {excuse}"
            p = estimate.p_against(figure, theirs.error)
            self._evidence[claim, dataset, protocol] = _Evidence(
                source, figure, estimate, finding, p=p, settled=settled
            )

    def ordering(self, claim: str, source: str, paper: Figure, gaps: Estimates, *, reconstructed: bool = False) -> None:
        """A gap is above zero. `reconstructed` marks a rival that the paper does not describe in full."""
        for (dataset, protocol), gap in self._measured(claim, source, gaps):
            finding = "The gap is " + ("as claimed" if gap.value > 0 else "the other way" if gap.value else "zero")
            self._evidence[claim, dataset, protocol] = _Evidence(
                source,
                _for(dataset, paper),
                gap,
                finding,
                gap.value > 0,
                gap.p,
                is_gap=True,
                reconstructed=reconstructed,
            )

    def no_difference(self, claim: str, source: str, gaps: Estimates, *, margin: float) -> None:
        """A gap lies inside a margin that was fixed beforehand."""
        for (dataset, protocol), gap in self._measured(claim, source, gaps):
            inside = abs(gap.value) < margin
            finding = f"Ours is {'inside' if inside else 'outside'} the margin of {100 * margin:g} points"
            p = gap.p_against(np.copysign(margin, gap.value))
            self._evidence[claim, dataset, protocol] = _Evidence(source, np.nan, gap, finding, inside, p)

    def untested(self, claim: str, source: str, reason: str) -> None:
        evidence = _Evidence(source, np.nan, Estimate(np.nan), reason, settled="not tested")
        self._evidence |= {
            (claim, dataset, protocol): evidence for dataset in self.origins for protocol in ("paper", "strict")
        }

    def _measured(self, claim: str, source: str, estimates: Estimates) -> ItemsView[tuple[str, str], Estimate]:
        if not estimates:
            self.untested(claim, source, "This run's settings leave it out.")
        return estimates.items()

    def verdicts(self) -> pd.DataFrame:
        """A row for each claim, dataset and protocol, even a protocol that did not run."""
        for (claim, dataset, _), each in list(self._evidence.items()):
            missing = _Evidence(
                each.source,
                each.paper,
                Estimate(np.nan),
                "This run's budget leaves it out under this protocol.",
                settled="not tested",
            )
            for protocol in ("paper", "strict"):
                self._evidence.setdefault((claim, dataset, protocol), missing)
        order = {claim: place for place, claim in enumerate(dict.fromkeys(claim for claim, _, _ in self._evidence))}
        self._evidence = dict(sorted(self._evidence.items(), key=lambda item: (order[item[0][0]], *item[0][1:])))
        tested = [each.p if self.origins[key[1]] == "public" else np.nan for key, each in self._evidence.items()]
        strictest, rows = ALPHA / max(1, int(np.isfinite(tested).sum())), []
        for ((claim, dataset, protocol), each), p in zip(self._evidence.items(), holm(tested), strict=True):
            paper, ours = np.nan if self.origins[dataset] == "user" else each.paper, each.ours
            verdict = self._verdict(dataset, each, p, strictest)
            rows.append((claim, each.source, dataset, protocol, paper, ours.value, ours.low, ours.high, p, *verdict))
        return pd.DataFrame(rows, columns=COLUMNS)

    def footing(self, dataset: str) -> str:
        """Whether the data and budget are the paper's."""
        if self.origins[dataset] != "public":
            return {"demo": "demo data", "user": "your data"}[self.origins[dataset]]
        if not self._evidence:
            return "public data"
        data = "the paper's data" if dataset in self.paper_data else "stand-in data"
        budgets = {True: "the paper's budget", False: "a reduced or changed budget", None: "a budget of our own"}
        return f"{data}, {budgets[self.paper_budget]}"

    def _verdict(self, dataset: str, evidence: _Evidence, p: float, alpha: float) -> tuple[str, str]:
        if reason := _UNTESTED_DATA.get(self.origins[dataset]):
            return "not tested", reason
        if evidence.settled == "not tested":
            return "not tested", evidence.finding
        finding, like_for_like = evidence.finding, dataset in self.paper_data and self.paper_budget
        if evidence.settled:
            verdict = evidence.settled
        elif p < ALPHA:
            against = "contradicted" if like_for_like and not evidence.reconstructed else "did not transfer"
            verdict, finding = "supported" if evidence.favourable else against, f"{finding}, significantly"
        else:
            verdict = "inconclusive"
            finding += ", but one split gives no test" if np.isnan(p) else ", but not significantly"
        if evidence.is_gap and np.isfinite(p):
            finding += f". The run could detect {100 * evidence.ours.detectable(alpha):.1f} points"
        rival = ", a reconstructed rival" if evidence.reconstructed else ""
        return verdict, f"{finding}. On {self.footing(dataset)}{rival}."


def _for(dataset: str, figure: Figure) -> float:
    found = figure.get(dataset) if isinstance(figure, Mapping) else figure
    return np.nan if found is None else found
