"""How the best model was chosen, what it borrowed, and whether more labels would help it."""

from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure

from evosent.data import Dataset
from evosent.data.catalogue import CATALOGUE
from evosent.data.lenders import terms_of
from evosent.evaluation import Results
from evosent.evaluation.held_out import FEWEST_TO_CHOOSE
from evosent.report import plots
from evosent.report.findings import headline_metric, in_words, within_a_sentence
from evosent.report.names import metric_name, model_name
from evosent.report.tables import gap_in_words, shown, without_empty_columns


def choices_table(results: Results, rival: str) -> pd.DataFrame:
    """For each dataset, the model that `best` is, how it was chosen, and its lead over `rival`."""
    rows = []
    for data in results.datasets:
        strict = results.only(dataset=data.name, protocol="strict")
        first, [lead] = strict.first("best"), strict.gap("best", rival, "macro_f1").values()
        held_out, is_rival = len(first.split.validation), first.summary["chosen"] == rival
        rows.append(
            {
                "dataset": data.name,
                "chosen": model_name(first.summary["chosen"]),
                "members": in_words(list(map(within_a_sentence, first.members))),
                "held-out rows": f"{held_out:,}" + (", too few to choose" if held_out < FEWEST_TO_CHOOSE else ""),
                "splits that agree": f"{len(list(strict.only('best')))} of {len(list(strict.only(rival)))}",
                f"lead over {within_a_sentence(rival)}": "" if is_rival else f"{shown(lead)}: {gap_in_words(lead)}",
            }
        )
    return without_empty_columns(pd.DataFrame(rows))


def borrowed_table(lenders: Mapping[str, Sequence[Dataset]]) -> pd.DataFrame:
    """A row for each dataset that lends."""
    loans = [
        (lender.name, terms_of(lender), CATALOGUE.get(lender.name, lender).note, f"{len(lender):,} to {name}")
        for name, each in lenders.items()
        for lender in each
    ]
    about = ["borrowed from", "terms", "what it is"]
    return pd.DataFrame(loans, columns=[*about, "rows lent"]).groupby(about, sort=False, as_index=False).agg(", ".join)


def plot_learning_curve(curve: Results) -> Figure:
    """From `Run.with_fewer_rows`."""
    metric, scores = headline_metric(curve.datasets[0]), curve.metrics()
    scores = scores.assign(rows=scores["model"].astype(int), model="mean of the splits")
    return plots.plot_curves(scores, "rows", metric, f"test {metric_name(metric)}", xlabel="labelled rows", log_x=True)


def more_labels(curve: Results) -> str:
    """What the last step of the learning curve gained."""
    if len(curve.models) < 2:
        return "There are too few rows to tell whether more labels would help."
    (*_, fewer, most), metric = curve.models, headline_metric(curve.datasets[0])
    [gain] = curve.gap(most, fewer, metric).values()
    reply = "This run cannot tell whether more labels would help"
    if gain.low > 0:
        reply = "More labels would probably help"
    elif gain.high < 0.01:
        reply = "More labels would probably add little"
    return (
        f"{reply}: going from {int(fewer):,} to {int(most):,} rows added {shown(gain)} points of {metric_name(metric)}."
    )
