"""A notebook's run: it gathers the trials, tables and figures that the cells make, and saves them at the end."""

import base64
import hashlib
import io
import json
from collections.abc import Collection, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, display, update_display
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator

from evosent.data import Dataset
from evosent.data.splits import Split, distinct_rows
from evosent.devices import use_device
from evosent.errors import InputError
from evosent.evaluation import Claims, Results, compare
from evosent.report.display import Table, write_csv
from evosent.report.findings import findings_html, headlines
from evosent.runs.folder import (
    check_free,
    check_writable,
    runs_folder,
    save_run,
    save_run_beside,
    scratch,
    write_record,
)
from evosent.runs.parameters import check_parameters
from evosent.runs.provenance import provenance, results_memory
from evosent.runs.saved_model import save_model
from evosent.runs.workers import Workers

# These say where and how a run is made or shown. Files count by their content instead.
_NOT_SETTINGS = (
    "output_dir",
    "jobs",
    "scheduler",
    "device",
    "show_examples",
    "dataset",
    "lexicons",
    "ablation_lexicons",
)


def show_findings() -> None:
    """Hold the place that `Run.save` fills, so that a reader meets the findings first."""
    display(HTML("<p>The findings appear here once the last cell has run.</p>"), display_id="findings")


def show_parameters(parameters: Mapping[str, Any]) -> None:
    shown = {name: value for name, value in parameters.items() if name not in _NOT_SETTINGS and value not in ("", [])}
    listed = ", ".join(f"<code>{escape(f'{name}={value}')}</code>" for name, value in shown.items())
    display(HTML(f'<p class="mathjax_ignore">This run has {listed}.</p>'))


class Run:
    """`namespace` is the notebook's `globals()`. `inputs` is anything else read from files that affects the results."""

    def __init__(
        self, notebook: str, namespace: dict[str, Any], datasets: Sequence[Dataset], inputs: Any = None
    ) -> None:
        self.notebook, self._namespace, self.datasets = notebook, namespace, datasets
        self.parameters = self._current_parameters()
        settings = {name: value for name, value in self.parameters.items() if name not in _NOT_SETTINGS}
        settings |= {"notebook": notebook, "dataset": {data.name: data.fingerprint for data in datasets}}
        self.settings = settings | ({"inputs": _digest(inputs)} if inputs else {})
        default = runs_folder() / f"{notebook}-{_digest(self.settings)[:8]}"
        self._asked_folder = self.folder = Path(self.parameters["output_dir"] or default).expanduser()
        check_writable(self.folder)
        if self.parameters["output_dir"]:
            check_free(self.folder, self.settings)
        use_device(self.parameters.get("device", "auto"))
        self.workers = Workers(*(self.parameters[name] for name in ("jobs", "threads", "scheduler")))
        self.memory, self.results = results_memory(), Results()
        self._tables: dict[str, Table] = {}
        self._figures: dict[str, tuple[Figure, bytes]] = {}

    def compare(
        self, models: Mapping[str, BaseEstimator], splits: Sequence[Split], keep: Collection[str] = ()
    ) -> Results:
        """Fit and score every model on every split, skipping what is already done. Returns just these trials."""
        with self.workers(nets=any(map(_trains_a_net, models.values()))):
            trials = Results(compare(models, splits, keep=keep, memory=self.memory, threads=self.parameters["threads"]))
        self.results += trials
        return trials

    def choose(self, name: str, among: Sequence[str], metric: str = "accuracy", errors: float = 0) -> None:
        """Add the model `name`: on each split, the best of `among` on its validation rows."""
        self.results = self.results.choose(name, among, metric, errors)

    def stack(self, name: str, members: Sequence[str]) -> None:
        """Add the model `name`: `members` weighted, calibrated and balanced on each split's validation rows."""
        self.results = self.results.stack(name, members)

    def fit_on_all_rows(self, model: BaseEstimator, data: Dataset) -> BaseEstimator:
        """For use, not for scoring: no row is left to test it on."""
        rows = distinct_rows(data)
        split = Split(data, "strict", 0, self.parameters["seed"], rows, rows[:0], rows[:0])
        with self.workers():
            [trial] = compare(
                {"all": model}, [split], keep=["all"], memory=self.memory, threads=self.parameters["threads"]
            )
        return trial.estimator

    def table(self, name: str, frame: pd.DataFrame, caption: str) -> None:
        self._tables[name] = Table(frame, caption)
        display(self._tables[name])

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        figure.savefig(png := io.BytesIO(), format="png")
        self._figures[name] = figure, png.getvalue()
        display(HTML(f'<p class="caption mathjax_ignore">{escape(caption)}</p>'))
        picture = {"image/png": base64.b64encode(png.getvalue()).decode(), "text/plain": caption}
        display(picture, metadata={"image/png": {"width": round(96 * figure.get_figwidth())}}, raw=True)

    def save(self, claims: Claims, *, featured: str, key_figure: str, estimator: BaseEstimator | None = None) -> None:
        """Write the run folder. The saved model is `estimator`, or else `featured` as fitted on the first split."""
        now = self._current_parameters()
        if changed := [name for name in self.parameters | now if now.get(name) != self.parameters.get(name)]:
            raise InputError(
                f"{', '.join(changed)} changed after this run began, so it would be saved under the wrong settings. "
                "Run the cells again from the one that loads the data. Finished work is not repeated."
            )
        verdicts, lines = claims.verdicts(), headlines(self.results, claims, featured)
        record = {"notebook": self.notebook, "parameters": self.parameters, "settings": self.settings} | provenance()
        record |= {"findings": lines, "featured": featured, "key_figure": key_figure}
        record["data"] = {
            data.name: {
                "fingerprint": data.fingerprint,
                "rows": len(data),
                "origin": data.origin,
                "footing": claims.footing(data.name),
            }
            for data in self.datasets
        }
        with scratch(self._asked_folder) as staging:
            self._write_results(staging, verdicts)
            first = self.results.first(featured)
            save_model(
                first.estimator if estimator is None else estimator, featured, first.split.data, staging / "model"
            )
            write_record(staging / "run.json", record)
            if self.parameters["output_dir"]:
                save_run(staging, self.folder)
            else:
                self.folder = save_run_beside(staging, self._asked_folder)
        update_display(HTML(findings_html(lines, verdicts)), display_id="findings")
        display(
            {"text/plain": f"Saved the run in {self.folder.name}"},
            metadata={"run_folder": self._reported_folder()},
            raw=True,
        )

    def _current_parameters(self) -> dict[str, Any]:
        """As `run.json` holds them. A parameter that a user adds may be of any type."""
        return json.loads(json.dumps(check_parameters(self._namespace), default=repr))

    def _reported_folder(self) -> str:
        """Relative to the runs folder where it can be, so that a shared notebook shows no local path."""
        return str(self.folder.absolute()) if self.parameters["output_dir"] else self.folder.name

    def _write_results(self, folder: Path, verdicts: pd.DataFrame) -> None:
        results = self.results
        files = {
            "metrics": results.metrics(),
            "claims": verdicts,
            "predictions": results.predictions(),
            "choices": results.summaries(),
        }
        for name in ("histories", "tables", "figures"):
            (folder / name).mkdir()
        files |= {
            f"histories/{model}": history for model in results.models if len(history := results.only(model).histories())
        }
        for name, frame in files.items():
            write_csv(frame, folder / f"{name}.csv")
        for name, table in self._tables.items():
            table.export(folder / "tables", name)
        for name, (figure, png) in self._figures.items():
            (folder / "figures" / f"{name}.png").write_bytes(png)
            figure.savefig(folder / "figures" / f"{name}.pdf")


def _trains_a_net(model: BaseEstimator) -> bool:
    """Every net is told its epochs, and no other model is."""
    return any(name.endswith("epochs") for name in model.get_params())


def _digest(value: Any) -> str:
    """The same in every release, so that a folder is still known as its run's."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
