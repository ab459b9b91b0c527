"""What a run found, in words that follow from its verdicts and scores."""

import re
from collections.abc import Mapping, Sequence
from html import escape

import numpy as np
import pandas as pd

from evosent.data import Dataset
from evosent.evaluation import Results
from evosent.evaluation.claims import VERDICTS
from evosent.report.display import Table, folded
from evosent.report.names import model_name
from evosent.report.tables import OURS, copies_table, gap_in_words, percent, shown, without_empty_columns

UNBALANCED = 1.5  # the largest class over the smallest, from which accuracy flatters
MOST_NAMED = 4  # datasets; the findings count any more, and leave their scores to the tables
_HELD, _FAILED, _OPEN = {"supported", "smaller than claimed"}, {"not found", "reversed"}, {"inconclusive", "not tested"}


def primary(verdicts: pd.DataFrame) -> pd.DataFrame:
    """The rows that the answer rests on: strict ones, where a claim has them. A run saved in format 1 has none."""
    rows = verdicts[verdicts["primary"].astype(bool)] if "primary" in verdicts else verdicts[:0]
    has_strict = (rows["protocol"] == "strict").groupby(rows["claim"]).transform("any").astype(bool)
    return rows[(rows["protocol"] == "strict") | ~has_strict]


def answer(verdicts: pd.DataFrame) -> str:
    """To the title's question, which the first primary claim asks, and then on all of them."""
    rows = primary(verdicts)
    if rows.empty:
        return ""
    falls_short = (rows["kind"] == "score") & (rows["verdict"] == "smaller than claimed")  # it has not held at all
    found = [set(each) for _, each in rows["verdict"].mask(falls_short, "not found").groupby(rows["claim"], sort=False)]
    replies = [
        (_OPEN, "This run cannot tell"),
        ({"supported"}, "Yes"),
        (_HELD, "Yes, but by less than claimed"),
        (_FAILED, "No"),
        (_FAILED | _OPEN, "There is no sign of it"),
    ]
    reply = next((reply for allowed, reply in replies if found[0] <= allowed), "Only on some of the data")
    counts = {
        "held": sum(each == {"supported"} for each in found),
        "held in part": sum(bool(each & _HELD) and each != {"supported"} for each in found),
        "did not hold": sum(bool(each & _FAILED) and not each & _HELD for each in found),
        "could not be settled": sum(each <= _OPEN for each in found),
    }
    tally = (
        f"Of the {len(found)} main claims, {in_words([f'{count} {words}' for words, count in counts.items() if count])}"
    )
    if len(found) in counts.values():
        alike = ["All the main claims held", "All the main claims held only in part", "None of the main claims held"]
        tally = [*alike, "None of the main claims could be settled"][list(counts.values()).index(len(found))]
    return f"{reply}. {tally} ({rows['footing'].iloc[0]})."


def _datasets_in_words(names: list[str], total: int) -> str:
    if len(names) <= MOST_NAMED:
        return in_words(names)
    return f"all {total} datasets" if len(names) == total else f"{len(names)} of the {total} datasets"


def claim_lines(verdicts: pd.DataFrame) -> list[str]:
    lines = []
    for claim, rows in primary(verdicts).groupby("claim", sort=False):
        first = rows.iloc[0]
        if len(rows) > 1:
            places = [
                f"{name} on {_datasets_in_words(each.tolist(), len(rows))}"
                for name, each in rows.groupby("verdict", sort=False)["dataset"]
            ]
            lines.append(f"{claim}: {'; '.join(places)}.")
            continue
        figures = {
            "Ours is": percent(first["ours"], first["low"], first["high"]),
            "The paper's is": percent(first["paper"]),
        }
        sentences = [f"{whose} {figure}." for whose, figure in figures.items() if figure]
        lines.append(
            " ".join(
                [
                    f"{claim}: {first['verdict']}.",
                    *sentences,
                    first["reason"] if first["verdict"] == "not tested" else "",
                ]
            ).strip()
        )
    return lines


def headline_metric(data: Dataset) -> str:
    sizes = np.bincount(data.y)
    return "macro_f1" if sizes.max() >= UNBALANCED * sizes.min() else "accuracy"


def score_line(results: Results, data: Dataset, featured: str, subject: str) -> str:
    """The featured model's strict score, under the name of `subject`."""
    strict, metric = results.only(dataset=data.name, protocol="strict"), headline_metric(data)
    [score] = strict.score(featured, metric).values()
    measure = "an accuracy" if metric == "accuracy" else "a macro-F1"
    line = f"On {data.name}, {within_a_sentence(subject)} has {measure} of {shown(score)}"
    if "majority" in strict.models and metric != "accuracy":
        [floor] = strict.score("majority", metric).values()
        line += f", where always giving the commonest class has {percent(floor.value)}"
    return f"{line}."


def advice_lines(results: Results, datasets: Sequence[Dataset], featured: str, *, is_study: bool) -> list[str]:
    """A line for each dataset that was scored, or for the first alone where a study has many."""
    names = {trial.split.data.name for trial in results.only(featured, protocol="strict")}
    scored = [data for data in datasets if data.name in names]
    if not is_study:
        return [recommendation(results, data, featured) for data in scored]
    return [advice(results, data, featured) for data in (scored[:1] if len(scored) > MOST_NAMED else scored)]


def recommendation(results: Results, data: Dataset, featured: str) -> str:
    """The score of a model that held-out rows chose, which needs no rival."""
    strict = results.only(dataset=data.name, protocol="strict")
    chosen = strict.first(featured).summary.get("chosen", featured)
    line = score_line(results, data, featured, chosen)
    agreeing, splits = (len(list(strict.only(model))) for model in (featured, chosen))
    return line if agreeing == splits else f"{line} That counts the {agreeing} of {splits} splits that chose it."


def advice(results: Results, data: Dataset, featured: str) -> str:
    """The featured model's strict score, beside that of the other model that is best on validation rows."""
    strict, metric = results.only(dataset=data.name, protocol="strict"), headline_metric(data)
    line = score_line(results, data, featured, featured)
    validated = {model: [trial.validation_score(metric) for trial in strict.only(model)] for model in strict.models}
    rivals = [model for model in validated if model != featured and len(validated[model]) >= len(validated[featured])]
    if not rivals:
        return line
    rival = max(rivals, key=lambda model: np.mean(validated[model]))
    [lead], [score] = strict.gap(rival, featured, metric).values(), strict.score(rival, metric).values()
    if lead.low > 0:
        return f"{line} Use {within_a_sentence(rival)} instead: it has {percent(score.value)}."
    return f"{line} Its best rival, {within_a_sentence(rival)}, has {percent(score.value)}: {gap_in_words(lead)}."


def saved_lines(model: str, dataset: str, members: Sequence[str], borrowed: Mapping[str, str]) -> list[str]:
    joins = f" It joins {in_words(list(map(within_a_sentence, members)))}." if members[1:] else ""
    lines = [f"The saved model is {within_a_sentence(model)}, trained on {dataset}.{joins}"]
    if borrowed:
        lenders = in_words([f"{name} ({terms})" for name, terms in borrowed.items()])
        lines.append(f"It also learnt from {lenders}. The terms in brackets bear on how you may use it.")
    return lines


def copy_lines(results: Results, datasets: Sequence[Dataset], featured: str) -> list[str]:
    """For a user's own split, whose test rows the strict protocol thins out."""
    given = [data.name for data in datasets if data.parts is not None]
    table = copies_table(Results(trial for trial in results if trial.split.data.name in given), featured)
    return [
        f"In the split of {name}, {copied:,.0f} of {rows:,.0f} test rows have a copy in training. They are worth "
        f"{percent(worth) or 'all the'} points of accuracy to {within_a_sentence(featured)}, "
        "and the strict scores leave them out."
        for name, rows, copied, worth in table.itertuples()
    ]


def anchor(claim: str, dataset: str) -> str:
    return re.sub(r"\W+", "-", f"claim {claim} {dataset}").lower()


def verdict_table(verdicts: pd.DataFrame, caption: str = "", report: str | None = None) -> Table:
    """A row for each claim and dataset, with both protocols side by side. It links to that row of any `report`."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for row in verdicts.sort_values("protocol", kind="stable").itertuples():
        line = rows.setdefault((row.claim, row.dataset), {"claim": row.claim, "dataset": row.dataset})
        line |= {"published": percent(row.paper), OURS[row.protocol]: percent(row.ours, row.low, row.high)}
        line["verdict" if row.protocol == "strict" else "its verdict"] = row.verdict
        is_plain = row.verdict != "not tested" and getattr(row, "kind", "") == "lead"
        line["footing"] = ". ".join(filter(None, [getattr(row, "footing", ""), "" if is_plain else row.reason]))
    keys = list(dict.fromkeys(zip(verdicts["claim"], verdicts["dataset"], strict=True)))
    columns = ["claim", "dataset", "published", OURS["strict"], "verdict", OURS["paper"], "its verdict", "footing"]
    table = without_empty_columns(pd.DataFrame([rows[key] for key in keys], columns=columns))
    anchors = [anchor(*key) for key in keys]
    if report is None:
        return Table(table, caption, anchors=anchors)
    return Table(
        table, caption, links=[f"{report}#{each if 'primary' in verdicts else 'Verdicts'}" for each in anchors]
    )


def verdict_key() -> str:
    caption = (
        "For a claim that one model is ahead of another. A published score is supported if our interval reaches it."
    )
    table = Table(pd.DataFrame(VERDICTS.items(), columns=["verdict", "meaning"]), caption)
    return folded("What the verdicts mean", table._repr_html_())


def emphasised(answer: str) -> str:
    """With its first sentence in bold."""
    first, *rest = re.split(r"(?<=\.) ", answer, maxsplit=1)
    return f"<strong>{escape(first)}</strong> {escape(''.join(rest))}"


def bullets(lines: Sequence[str]) -> str:
    return '<ul class="mathjax_ignore">' + "".join(f"<li>{escape(line)}</li>" for line in lines) + "</ul>"


def in_words(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def within_a_sentence(model: str) -> str:
    name = model_name(model)
    name = name[0].lower() + name[1:] if re.match("(?!Naive)[A-Z][a-z]", name) else name
    return name if re.match("the |our |logistic|back|Naive|EBC|EFAN|KNN|NB-", name) or name == model else f"the {name}"
