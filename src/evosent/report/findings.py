"""What a run found, in words and verdicts computed from its results."""

from collections import Counter
from html import escape

import pandas as pd

from evosent.evaluation.claims import VERDICTS, Claims
from evosent.evaluation.results import Results
from evosent.report.display import Table
from evosent.report.tables import p_value, percent


def headlines(results: Results, claims: Claims, model: str) -> list[str]:
    """For each dataset under `strict`: the featured model beside the controls and the run's highest mean."""
    lines = []
    for data in results.datasets:
        key, strict = (data.name, "strict"), results.only(dataset=data.name, protocol="strict")
        if model not in strict.models:
            continue
        scores = {name: strict.score(name)[key] for name in strict.models}
        ours, splits = scores[model], strict.metrics()["model"].value_counts()
        controls = ", ".join(
            f"{name} {percent(scores[name].value)}" for name in ("linear", "majority") if name in scores
        )
        line = (
            f"{data.name} ({claims.footing(data.name)}): {model} has a strict accuracy of "
            f"{percent(ours.value, max(ours.low, 0), min(ours.high, 1))} over {splits[model]} "
            f"split{'s' * int(splits[model] > 1)}. Controls: {controls}."
        )
        if chosen := Counter(trial.summary["chosen"] for trial in strict.only(model) if "chosen" in trial.summary):
            line += f" Validation rows chose {', '.join(f'{name} on {count}' for name, count in chosen.items())}."
        top = max((name for name in scores if splits[name] >= splits[model]), key=lambda name: scores[name].value)
        is_news = percent(scores[top].value) != percent(ours.value) and top != "linear"
        lines.append(line + f" Highest mean: {top}, {percent(scores[top].value)}." * is_news)
    return lines


def verdict_counts(verdicts: pd.DataFrame) -> list[str]:
    lines = []
    for protocol, question in (
        ("paper", "Does it reproduce, by the paper's protocol?"),
        ("strict", "Does it hold, by the strict one?"),
    ):
        counts = verdicts.loc[verdicts["protocol"] == protocol, "verdict"].value_counts()
        if len(counts):
            lines.append(
                f"{question} " + ", ".join(f"{counts[name]} {name}" for name in VERDICTS if name in counts) + "."
            )
    return lines


def verdict_table(verdicts: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim and dataset, with both protocols side by side."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for row in verdicts.itertuples():
        blank = dict.fromkeys(["ours, paper", "reproduces?", "ours, strict", "holds?"], "")
        line = rows.setdefault(
            (row.claim, row.dataset),
            {"claim": row.claim, "dataset": row.dataset, "published": percent(row.paper)} | blank,
        )
        line[f"ours, {row.protocol}"] = percent(row.ours, row.low, row.high)
        line["reproduces?" if row.protocol == "paper" else "holds?"] = row.verdict
    return pd.DataFrame(rows.values())


def reasons_table(verdicts: pd.DataFrame) -> pd.DataFrame:
    shown = verdicts.assign(**{"adjusted p": verdicts["p_adjusted"].map(p_value)})
    return shown[["claim", "source", "dataset", "protocol", "adjusted p", "verdict", "reason"]]


def bullets(lines: list[str]) -> str:
    return '<ul class="mathjax_ignore">' + "".join(f"<li>{escape(line)}</li>" for line in lines) + "</ul>"


def findings_html(lines: list[str], verdicts: pd.DataFrame) -> str:
    if (verdicts["verdict"] == "not tested").all():
        return bullets(lines + verdicts["reason"].unique().tolist())
    caption = (
        "Scores in per cent and gaps in points, with 95% intervals. Verdicts also allow for the number of tests, and "
        "for the sampling error of the paper's own figure, so they can differ from what an interval alone suggests."
    )
    return bullets(lines + verdict_counts(verdicts)) + Table(verdict_table(verdicts), caption)._repr_html_()
