"""A notebook's run: it gathers the trials, tables and figures that the cells make, and saves them at the end."""

import hashlib
import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from html import escape
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import HTML, display
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator

from evosent.data import Dataset, Split
from evosent.devices import use_device
from evosent.errors import InputError
from evosent.evaluation import Claims, Results, compare, fit_for_use, search_only
from evosent.report import findings, plots
from evosent.report.display import Table, folded, png_html, write_csv
from evosent.report.figures import as_png, screen_width
from evosent.report.html import render_summary
from evosent.report.names import model_key
from evosent.runs import folder as folders
from evosent.runs.findings_area import FindingsArea
from evosent.runs.overview import title_of
from evosent.runs.parameters import check_parameters, note_cells
from evosent.runs.provenance import provenance, results_memory
from evosent.runs.saved_model import SavedModel
from evosent.runs.workers import Workers

# These say where and how a run is made or shown.
_NOT_SETTINGS = ("run_name", "output_dir", "jobs", "scheduler", "device", "show_examples")
_FILES = ("dataset", "test_dataset", "lexicons", "ablation_lexicons", "borrow")  # these count by their content
_area = FindingsArea()


def show_findings() -> None:
    """Hold the place that `Run.save` fills, so that a reader meets the findings first."""
    note_cells()
    _area.open("<p>The findings appear here once the last cell has run.</p>")


def begin_run(namespace: dict[str, Any]) -> dict[str, Any]:
    """Clear the last run's findings, and check the parameters in a notebook's `globals()`."""
    _area.fill("<p>A run has begun, and has not finished. Its findings appear here once the last cell has run.</p>")
    return check_parameters(namespace)


class Run:
    """`namespace` is the notebook's `globals()`. `inputs` is anything else read from files that affects the results."""

    def __init__(
        self, notebook: str, namespace: dict[str, Any], datasets: Sequence[Dataset], inputs: Any = None
    ) -> None:
        self.notebook, self._namespace, self.datasets = notebook, namespace, datasets
        begin_run(namespace)
        self.parameters = self._current_parameters()
        settings = {name: value for name, value in self.parameters.items() if name not in _NOT_SETTINGS + _FILES}
        settings |= {"notebook": notebook, "dataset": {data.name: data.fingerprint for data in datasets}}
        self.settings = settings | ({"inputs": _digest(inputs)} if inputs else {})
        name, output_dir = self.parameters.get("run_name", ""), self.parameters["output_dir"]
        if name and not re.fullmatch(r"\w[\w .+-]*", name):
            raise InputError(f"run_name cannot be '{name}': it names one folder. For a path, set output_dir.")
        default = folders.runs_folder() / (name or f"{notebook}-{_digest(self.settings)[:8]}")
        self._asked_folder = self.folder = Path(output_dir or default).expanduser()
        self._is_named = bool(name or output_dir)
        folders.check_writable(self.folder)
        if self._is_named:
            folders.check_free(self.folder, self.settings)
        use_device(self.parameters.get("device", "auto"))
        self.workers = Workers(*(self.parameters[name] for name in ("jobs", "threads", "scheduler")))
        self.memory, self.results = results_memory(), Results()
        self._tables: dict[str, Table] = {}
        self._figures: dict[str, tuple[Figure, bytes]] = {}
        self._shown: dict[tuple[str, str], str] = {}

    def compare(
        self, models: Mapping[str, BaseEstimator], splits: Sequence[Split], fitted: Collection[str] = ()
    ) -> Results:
        """Fit and score every model on every split, skipping what is already done. Returns just these trials.

        The models named in `fitted` are kept, as fitted on each first split, so that they can be tried and saved.
        """
        names = list(map(findings.within_a_sentence, models))
        label = "Training " + findings.in_words(
            names if len(names) < 3 else [names[0], f"{len(names) - 1} other models"]
        )
        with self.workers(nets=any(map(_trains_a_net, models.values()))):
            trials = Results(compare(models, splits, fitted=fitted, label=label, **self._running()))
        self.results += trials
        return trials

    def search(self, searches: Mapping[Any, BaseEstimator], split: Split) -> dict[Any, Any]:
        """The `history_` and `summary_` of each search on a split's training and validation rows. None is tested."""
        with self.workers(nets=any(map(_trains_a_net, searches.values()))):
            return dict(zip(searches, search_only(list(searches.values()), split, **self._running()), strict=True))

    def choose(self, name: str, among: Sequence[str], metric: str = "accuracy") -> None:
        """Add the model `name`: on each split, the best of `among` on its validation rows."""
        self.results = self.results.choose(name, among, metric)

    def recommend(self, name: str, among: Sequence[str], safest: Sequence[str] = ()) -> None:
        """Add the model `name`: the first of `among`, unless held-out rows show a later one to be clearly better."""
        self.results = self.results.recommend(name, among, safest)

    def stack(self, name: str, members: Sequence[str], also: Sequence[str] = ()) -> None:
        """Add the model `name`: `members`, and any of `also` that ran, weighted on each split's held-out rows."""
        self.results = self.results.stack(name, members, also)

    def with_fewer_rows(self, name: str, models: Mapping[str, BaseEstimator], shares: Sequence[float]) -> Results:
        """A model or stack of the first dataset, with all of its training rows and with each share of them.

        The trials are named after their numbers of rows. `models` has the model, or the stack's members.
        """
        whole = list(self.results.only(name, protocol="strict", dataset=self.datasets[0].name))
        members = whole[0].members
        needed = {member: models[member] for member in members or [name]}
        smaller = [[trial.split.with_share(share) for trial in whole] for share in shares]
        with self.workers(nets=any(map(_trains_a_net, needed.values()))):
            largest_first = [split for splits in reversed(smaller) for split in splits]
            fewer = compare(needed, largest_first, label="Training on fewer rows", **self._running())
        by_share = (Results(trial for trial in fewer if trial.split in splits) for splits in smaller)
        trials = [list((each.stack(name, members) if members else each).only(name)) for each in by_share]
        sizes = [len(np.union1d(each[0].split.train, each[0].split.validation)) for each in (*trials, whole)]
        return Results(
            replace(trial, model=str(size))
            for size, each in zip(sizes, (*trials, whole), strict=True)
            for trial in each
        )

    def model(self, name: str) -> SavedModel:
        """A model as it was fitted on the first strict split, with its confidence calibrated on the validation rows."""
        trial = self.results.first(name)
        rows = [*trial.split.train, *trial.split.validation]
        return SavedModel.of(trial.calibrated(), name, trial.split.data.take(rows), trial.members)

    def fit_on_all_rows(self, name: str) -> SavedModel:
        """`model(name)`, whose linear parts also learn from its split's other rows, except a user's own test rows."""
        trial, label = self.results.first(name), f"Training {findings.within_a_sentence(name)} on all rows"
        with self.workers(nets=False):
            model, data = fit_for_use(trial, label=label, **self._running())
        return SavedModel.of(model, name, data, trial.members)

    def table(self, name: str, frame: pd.DataFrame, caption: str) -> None:
        self._tables[name] = Table(frame, caption)
        self._shown["table", name] = html = self._tables[name].folded_if_long()
        display({"text/html": html, "text/plain": repr(self._tables[name])}, raw=True)

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        self._figures[name] = figure, (png := as_png(figure))
        picture = png_html(png, caption, screen_width(figure))
        self._shown["figure", name] = html = f'<p class="caption mathjax_ignore">{escape(caption)}</p>{picture}'
        display({"text/html": html, "text/plain": caption}, raw=True)

    def verdicts(self, claims: Claims) -> None:
        """Show the primary claims, and fold the others away."""
        rows, captions = claims.verdicts(), {True: "The main claims", False: "The other claims"}
        for is_primary, level in ((True, 98.3), (False, 95)):
            if len(some := rows[rows["primary"] == is_primary]):
                caption = (
                    f"{captions[is_primary]}. Leads are in points and scores in per cent, with {level}% intervals."
                )
                name = "verdicts" if is_primary else "other_verdicts"
                self._tables[name] = findings.verdict_table(some, caption)
                html = self._tables[name]._repr_html_()
                self._shown["table", name] = html if is_primary else folded(captions[False], html)
                display(HTML(self._shown["table", name]))

    def save(
        self,
        claims: Claims,
        *,
        featured: str,
        key_figure: str,
        model: SavedModel | None = None,
        remarks: Sequence[str] = (),
    ) -> None:
        """Write the run folder. The findings speak of `featured`, which is also saved, unless another `model` is."""
        now = self._current_parameters()
        if changed := [name for name in self.parameters | now if now.get(name) != self.parameters.get(name)]:
            raise InputError(
                f"{', '.join(changed)} changed after this run began, so it would be saved under the wrong settings. "
                "Run the cells again from the one that loads the data. Finished work is not repeated."
            )
        verdicts, model = claims.verdicts(), model or self.model(featured)
        record: dict[str, Any] = self._record(claims, featured, model) | {"key_figure": key_figure}
        record["findings"] += remarks
        html = self._findings_html(record, verdicts)
        with folders.scratch(self._asked_folder) as staging:
            self._write_results(staging, verdicts)
            model.save(staging / "model")
            render_summary(title_of(self.notebook), [html, *self._shown.values()], staging / "summary.html")
            folders.write_record(staging / "run.json", record)
            if self._is_named:
                folders.save_run(staging, self.folder)
            else:
                self.folder = folders.save_run_beside(staging, self._asked_folder)
        folders.note_elsewhere(self.folder)
        _area.fill(html)
        self._say_where(record["answer"])

    def _running(self) -> dict[str, Any]:
        return {"memory": self.memory, "threads": self.parameters["threads"]}

    def _current_parameters(self) -> dict[str, Any]:
        """As `run.json` holds them. A parameter that a user adds may be of any type."""
        return json.loads(json.dumps(check_parameters(self._namespace), default=repr))

    def _record(self, claims: Claims, featured: str, model: SavedModel) -> dict[str, Any]:
        verdicts, saved = claims.verdicts(), findings.within_a_sentence(model.name)
        reply = findings.answer(verdicts) if len(verdicts) else f"Use {saved}."
        advice = findings.advice_lines(self.results, self.datasets, featured, is_study=len(verdicts) > 0)
        lines = findings.claim_lines(verdicts) + advice[1:] + findings.copy_lines(self.results, self.datasets, featured)
        return {
            "notebook": self.notebook,
            "finished": datetime.now().astimezone().isoformat(timespec="seconds"),
            "answer": " ".join([reply, *advice[:1]]).strip(),
            "findings": [*lines, *findings.saved_lines(model.name, model.dataset, model.members, model.borrowed)],
            "featured": featured,
            "saved_model": model.name,
            "parameters": self.parameters,
            "settings": self.settings,
            "data": {
                data.name: {"fingerprint": data.fingerprint, "rows": len(data), "origin": data.origin}
                | {"footing": claims.footing(data)}
                for data in self.datasets
            },
        } | provenance()

    def _findings_html(self, record: dict[str, Any], verdicts: pd.DataFrame) -> str:
        parts = [f'<p class="answer mathjax_ignore">{findings.emphasised(record["answer"])}</p>']
        main = findings.primary(verdicts)
        if (main["verdict"] != "not tested").any() or main["paper"].notna().any():
            self._figures["claims"] = (figure := plots.plot_claims({"": main})), as_png(figure)
            parts.append(png_html(self._figures["claims"][1], "The main claims: ours beside the paper's"))
        given = {
            name: value for name, value in self.settings.items() if name in self.parameters and value not in ("", [])
        }
        settings = ", ".join(
            f"{name}={value}" for name, value in (given | {"dataset": ", ".join(record["data"])}).items()
        )
        key = Table(model_key(self.results.models))._repr_html_()
        return "".join(
            [
                *parts,
                findings.bullets(record["findings"]),
                findings.verdict_key() if len(verdicts) else "",
                folded("What the models are", key),
                folded("This run's settings", f'<p class="mathjax_ignore">{escape(settings)}</p>'),
            ]
        )

    def _say_where(self, answer: str) -> None:
        """Relative to the project where it can be, so that a shared notebook shows no local path."""
        folder, project = self.folder.resolve(), folders.working_folder().resolve()
        place = folder.relative_to(project).as_posix() if folder.is_relative_to(project) else os.fspath(folder)
        command = f'evosent predict "{place}" FILE'
        html = f"<p>{findings.emphasised(answer)}</p><p>Saved. To use its model: <code>{escape(command)}</code></p>"
        display(
            {"text/html": html, "text/plain": f"Saved the run in {place}"}, metadata={"run_folder": place}, raw=True
        )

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
            f"histories/{_file_name(model)}": history
            for model in results.models
            if len(history := results.only(model).histories())
        }
        for name, frame in files.items():
            write_csv(frame, folder / f"{name}.csv")
        for name, table in self._tables.items():
            table.export(folder / "tables", name)
        for name, (figure, png) in self._figures.items():
            (folder / "figures" / f"{name}.png").write_bytes(png)
            figure.savefig(folder / "figures" / f"{name}.pdf")


def _file_name(model: str) -> str:
    return re.sub(r"[^\w%.-]", "_", model)


def _trains_a_net(model: BaseEstimator) -> bool:
    """Every net is told its epochs, and no other model is."""
    return any(name.endswith("epochs") for name in model.get_params())


def _digest(value: Any) -> str:
    """The same in every release, so that a folder is still known as its run's."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
