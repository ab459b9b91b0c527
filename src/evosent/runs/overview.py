"""Finished runs, gathered for the index. Nothing is computed again here."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd

from evosent.errors import InputError
from evosent.report.display import Table
from evosent.report.findings import bullets, verdict_counts, verdict_table
from evosent.report.tables import percent
from evosent.runs.folder import read_record

STUDIES = {
    "01_arabic_ga_dnn": "A genetic algorithm trains a net on Arabic reviews",
    "02_cnn_lstm_vs_classical": "CNN-LSTM against classical models",
    "03_cnn_ga_faces": "A genetic algorithm designs CNNs for faces",
    "04_aaco_svm": "An ant colony tunes an SVM",
    "05_best_model": "The best model for the data",
}


@dataclass(frozen=True)
class FinishedRun:
    folder: Path
    link: str
    record: dict[str, Any]

    @property
    def title(self) -> str:
        return STUDIES.get(self.record["notebook"], self.record["notebook"])

    def read(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.folder / f"{name}.csv", dtype={"dataset": str})

    def findings(self) -> list[str]:
        verdicts = self.read("claims")
        return self.record["findings"] + (
            verdict_counts(verdicts) if (verdicts["verdict"] != "not tested").any() else []
        )

    def claims_table(self) -> Table:
        table = verdict_table(self.read("claims"))
        caption = " ".join(f"{name}: {data['footing']}." for name, data in self.record["data"].items())
        return Table(table, caption, dict.fromkeys(table["claim"], f"{self.link}#Verdicts"))

    def heading(self) -> str:
        return f'<h3><a href="{self.link}">{escape(self.title)}</a> <small>{escape(self.folder.name)}</small></h3>'

    def summary_html(self) -> str:
        return self.heading() + bullets(self.findings())


def finished_runs(root: Path) -> list[FinishedRun]:
    """By notebook, and newest first."""
    folders = {path.parent for path in root.glob("*/run.json")}
    folders |= {Path(read_record(path)["folder"]) for path in root.glob("elsewhere-*.json")}
    runs = []
    for folder in folders:
        with suppress(InputError):  # a run that is being saved, was deleted or is from a later release
            runs.append(FinishedRun(folder, _link(folder, root), read_record(folder / "run.json")))
    return sorted(runs, key=lambda run: (run.record["notebook"], -(run.folder / "run.json").stat().st_mtime))


def failures_table(root: Path) -> Table:
    failed = {path.parent: read_record(path) for path in sorted(root.glob("*/failure.json"))}
    rows = pd.DataFrame([(record["run"], record["error"]) for record in failed.values()], columns=["failed run", "why"])
    return Table(
        rows,
        links={
            record["run"]: _link(folder, root) for folder, record in failed.items() if (folder / "report.html").exists()
        },
    )


def comparisons(runs: Sequence[FinishedRun]) -> list[Table]:
    """For each notebook with several runs: the parameters that differ, beside the mean strict accuracies."""
    tables = []
    for title in dict.fromkeys(run.title for run in runs):
        if len(same := [run for run in runs if run.title == title]) < 2:
            continue
        settings = pd.DataFrame([run.record["settings"] for run in same]).drop(columns="dataset").map(str)
        differing, rows = settings.loc[:, settings.nunique() > 1], []
        for run, values in zip(same, differing.to_dict("index").values(), strict=True):
            metrics = run.read("metrics").query("protocol == 'strict'")
            shown = metrics[metrics["model"].isin([run.record["featured"], "linear", "majority"])]
            for dataset, scores in shown.groupby("dataset", sort=False):
                means = scores.groupby("model")["accuracy"].mean().map(percent).to_dict()
                rows.append({"run": run.folder.name, "dataset": dataset} | values | means)
        table = pd.DataFrame(rows).sort_values(["dataset", *differing])
        if table["dataset"].is_unique and not differing.empty:  # other settings on other data compare nothing
            continue
        tables.append(Table(table, f"{title}: mean strict accuracy (%)", {run.folder.name: run.link for run in same}))
    return tables


def _link(folder: Path, root: Path) -> str:
    """A run made in JupyterLab or by plain papermill has no report, so its link opens the folder."""
    target = folder / "report.html" if (folder / "report.html").exists() else folder
    return quote(Path(os.path.relpath(target, root)).as_posix())
