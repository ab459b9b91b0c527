"""Finished runs, gathered for the index. Nothing is trained here."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from html import escape
from itertools import combinations
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
from IPython.display import HTML, display
from matplotlib.figure import Figure

from evosent.errors import InputError
from evosent.evaluation.statistics import Estimate, over_splits
from evosent.progress import is_live
from evosent.report import findings, plots
from evosent.report.display import Table, folded, png_html
from evosent.report.figures import as_png
from evosent.report.tables import gap_in_words, percent, shown
from evosent.report.widgets import explore
from evosent.runs.folder import read_record, runs_folder

STUDIES = {
    "01_arabic_ga_dnn": "Does a genetic algorithm train a better net for Arabic reviews?",
    "02_cnn_lstm_vs_classical": "Does a CNN-LSTM beat classical models on Arabic reviews?",
    "03_cnn_ga_faces": "Does a genetic algorithm find a 97% CNN for faces?",
    "04_aaco_svm": "Do ants tune an SVM better than chance does?",
    "05_best_model": "What should I use on this data?",
}
_SHORT_TITLES = dict(zip(STUDIES, ["GA-DNN", "CNN-LSTM", "CNN-GA", "AACO-SVM", "Best model"], strict=True))


def title_of(notebook: str) -> str:
    return STUDIES.get(notebook, notebook)


@dataclass(frozen=True)
class FinishedRun:
    folder: Path
    link: str
    record: dict[str, Any]

    @property
    def finished(self) -> datetime:
        """Format 1 has no date, so its file's must do."""
        written = datetime.fromtimestamp((self.folder / "run.json").stat().st_mtime).astimezone()
        return datetime.fromisoformat(self.record["finished"]) if "finished" in self.record else written

    @property
    def subject(self) -> str:
        """A study answers for its paper. A search for the best model answers for its data alone."""
        return next(iter(self.record["data"])) if self.record["notebook"] == "05_best_model" else ""

    @property
    def title(self) -> str:
        return f"What should I use on {self.subject}?" if self.subject else title_of(self.record["notebook"])

    @property
    def short_title(self) -> str:
        return ": ".join(filter(None, [_SHORT_TITLES.get(self.record["notebook"], self.title), self.subject]))

    @property
    def answer(self) -> str:
        return self.record.get("answer") or self.record["findings"][0]

    def read(self, name: str) -> pd.DataFrame:
        return pd.read_csv(
            self.folder / f"{name}.csv", dtype=dict.fromkeys(["dataset", "model", "label", "predicted"], str)
        )

    def claims_table(self) -> Table:
        caption = " ".join(f"{name}: {data['footing']}." for name, data in self.record["data"].items())
        return findings.verdict_table(self.read("claims"), caption, self.link)


class Overview:
    """What the overview notebook shows. In JupyterLab, its links start from the notebook's folder."""

    def __init__(self, runs_dir: str = "") -> None:
        self.root = Path(runs_dir).expanduser() if runs_dir else runs_folder()
        self.place = Path.cwd() if is_live() else self.root
        self.runs = finished_runs(self.root, self.place)

    def show_answers(self) -> None:
        if len((failures := failures_table(self.root, self.place)).frame):
            display(failures)
        display(HTML(front_page(self.runs)))

    def show_runs(self) -> None:
        display(runs_table(self.runs) if self.runs else HTML("<p>None yet.</p>"))

    def show_comparison(self) -> None:
        runs = {run.folder.name: run for run in self.runs if (run.folder / "predictions.csv").exists()}
        pair = next(
            ((a, b) for a, b in combinations(runs, 2) if runs[a].record["data"].keys() & runs[b].record["data"]), None
        )
        if not pair:
            return display(HTML("<p>This needs two runs on the same data.</p>"))

        def compared(first: str = pair[0], second: str = pair[1]) -> Table:
            return compare_runs(runs[first], runs[second])

        explore(compared, first=list(runs), second=list(runs))


def finished_runs(root: Path, linked_from: Path | None = None) -> list[FinishedRun]:
    """Newest first, with links that work in `root`, or in another folder."""
    folders = {path.parent.resolve() for path in root.glob("*/run.json")}
    folders |= {Path(read_record(path)["folder"]) for path in root.glob("elsewhere-*.json")}
    runs = []
    for folder in sorted(folders):
        with suppress(InputError):  # a run that is being saved, was deleted or is from a later release
            runs.append(FinishedRun(folder, _link(folder, linked_from or root), read_record(folder / "run.json")))
    return sorted(runs, key=lambda run: run.finished, reverse=True)


def newest(runs: Sequence[FinishedRun]) -> list[FinishedRun]:
    """Of each study, and of each dataset's best model."""
    latest = {(run.record["notebook"], run.subject): run for run in reversed(runs)}
    return [latest[key] for key in sorted(latest)]


def claims_figure(runs: Sequence[FinishedRun]) -> Figure | None:
    claims = {run.short_title: findings.primary(run.read("claims")) for run in runs}
    papers = {f"{name} ({rows['footing'].iloc[0].split(',')[0]})": rows for name, rows in claims.items() if len(rows)}
    return plots.plot_claims(papers) if papers else None


def front_page(runs: Sequence[FinishedRun]) -> str:
    """The picture and an answer for each study, with all else folded away."""
    if not runs:
        return "<p>You have no finished run yet. Run one of the other notebooks, or <code>evosent run</code>.</p>"
    runs, figure = newest(runs), claims_figure(newest(runs))
    answers = [f'<p><a href="{run.link}">{escape(run.title)}</a> {findings.emphasised(run.answer)}</p>' for run in runs]
    claims = [
        folded(
            f"Every claim: {run.short_title}",
            findings.bullets(run.record["findings"]) + run.claims_table()._repr_html_(),
        )
        for run in runs
        if len(run.read("claims"))
    ]
    studies = sum(not run.subject for run in runs)
    picture = png_html(as_png(figure), "Each paper's main claims: ours beside the paper's") if figure else ""
    first_screen = "".join([*answers[:studies], picture, *answers[studies:]])
    return f'<div class="answers mathjax_ignore">{first_screen}</div>{findings.verdict_key()}{"".join(claims)}'


def failures_table(root: Path, linked_from: Path | None = None) -> Table:
    failed = {path.parent: read_record(path) for path in sorted(root.glob("*/failure.json"))}
    rows = pd.DataFrame([(record["run"], record["error"]) for record in failed.values()], columns=["failed run", "why"])
    return Table(
        rows, links=[_link(folder, linked_from or root) if any(folder.glob("*.html")) else "" for folder in failed]
    )


def runs_table(runs: Sequence[FinishedRun]) -> Table:
    """Each run, by the settings in which runs of its notebook differ, with its featured model's strict accuracy."""
    rows = []
    for run in runs:
        peers = [other.record["settings"] for other in runs if other.record["notebook"] == run.record["notebook"]]
        settings = {name: value for name, value in run.record["settings"].items() if name not in ("dataset", "inputs")}
        differing = [
            f"{name}={value}"
            for name, value in settings.items()
            if any(each.get(name, value) != value for each in peers)
        ]
        metrics = run.read("metrics")
        strict = metrics[(metrics["protocol"] == "strict") & (metrics["model"] == run.record["featured"])]
        means = strict.groupby("dataset", sort=False)["accuracy"].mean()
        scores = ", ".join(f"{percent(mean)} on {name}" for name, mean in means.items())
        rows.append(
            (
                run.folder.name,
                run.record.get("finished", "")[:16].replace("T", " "),
                ", ".join(differing),
                run.record["featured"],
                scores,
            )
        )
    columns = ["run", "finished", "what differs", "model", "strict accuracy"]
    return Table(pd.DataFrame(rows, columns=columns), links=[run.link for run in runs])


def compare_runs(first: FinishedRun, second: FinishedRun) -> Table:
    """How far the first run is ahead, on the strict splits whose test rows both share: with each model that both have,
    and with the one that each features."""
    ours, theirs, gaps = _predictions(first), _predictions(second), []
    models = [(first.record["featured"], second.record["featured"])] + [(model, model) for _, model, _ in ours]
    for dataset, about in first.record["data"].items():
        if about["fingerprint"] != second.record["data"].get(dataset, {}).get("fingerprint"):
            continue
        metrics = first.read("metrics").query("dataset == @dataset")
        for model, rival in dict.fromkeys(models):
            repeats = [key[2] for key in ours if key[:2] == (dataset, model) and (dataset, rival, key[2]) in theirs]
            pairs = [(ours[dataset, model, repeat], theirs[dataset, rival, repeat]) for repeat in repeats]
            if pairs := [(one, other) for one, other in pairs if one.index.equals(other.index)]:
                # Format 1 does not count the training rows.
                n_train = metrics["n_train"].median() if "n_train" in metrics else about["rows"] - len(pairs[0][0])
                gap = _paired_gap(pairs, int(n_train))
                gaps.append((dataset, model, rival, len(pairs), shown(gap), gap_in_words(gap)))
    if not gaps:
        raise InputError("These runs share no test rows. Compare two with the same data, seed and kind of split.")
    table = pd.DataFrame(gaps, columns=["dataset", "model", "ahead of", "shared splits", "by", "which means"])
    return Table(table, f"How far {first.folder.name} is ahead of {second.folder.name}, in points of strict accuracy.")


def _paired_gap(pairs: list[tuple[pd.Series, pd.Series]], n_train: int) -> Estimate:
    right = [[rows.to_numpy(int) for rows in side] for side in zip(*pairs, strict=True)]
    same_rows = all(one.index.equals(pairs[0][0].index) for one, _ in pairs)
    return over_splits("accuracy", list(map(np.ones_like, right[0])), right, n_train, same_rows)


def _predictions(run: FinishedRun) -> dict[Any, pd.Series]:
    """Whether each test row was right, by dataset, model and repeat. A published run keeps no predictions."""
    if not (run.folder / "predictions.csv").exists():
        return {}
    rows = run.read("predictions").query("protocol == 'strict'").set_index("row_id").sort_index()
    return {
        key: each["label"] == each["predicted"]
        for key, each in rows.groupby(["dataset", "model", "repeat"], sort=False)
    }


def _link(folder: Path, start: Path) -> str:
    """A run made in JupyterLab or by plain papermill has a summary in place of a report."""
    target = next((folder / name for name in ("report.html", "summary.html") if (folder / name).exists()), folder)
    return quote(Path(os.path.relpath(target, start.resolve())).as_posix())
