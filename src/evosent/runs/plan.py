"""From a command line's profiles, files, parameters and sweeps to the list of runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from evosent.errors import InputError, suggest
from evosent.runs.notebook import project_folder, read_notebook
from evosent.runs.parameters import read_schema, validate


@dataclass(frozen=True)
class Job:
    """One run of one notebook. `problem` says what is wrong with its file, if anything."""

    label: str
    notebook: Path
    values: dict[str, Any]
    problem: str = ""

    def schema(self) -> dict[str, tuple[Any, Any]]:
        return read_schema(read_notebook(self.notebook).parameters)

    def parameters(self) -> dict[str, Any]:
        return validate(self.schema(), self.values)

    def checked(self) -> Job:
        from evosent.data.load import resolve

        parameters = self.parameters()
        for source in filter(None, [parameters["dataset"], parameters.get("test_dataset")]):
            resolve(source, "text", "faces")  # refuses an unknown name or a missing file
        return replace(self, values={name: parameters[name] for name in self.values})


def plan(targets: Sequence[str], overrides: Mapping[str, Any], sweeps: Mapping[str, Sequence[Any]]) -> list[Job]:
    """Every combination of the sweeps, for every file. A parameter goes to the notebooks that have it.

    A mistake on the command line raises. One in a file marks only that file's job, so that the others still run.
    """
    files = [_read(label, path) for target in targets for label, path in _files(target).items()]
    known = {name for job in files for name in job.schema()}
    for name in {*overrides, *sweeps} - known:
        raise InputError(f"Unknown parameter '{name}'.{suggest(name, sorted(known))}")
    jobs = []
    for job in files:
        schema = job.schema()
        swept = {name: values for name, values in sweeps.items() if name in schema}
        for combination in product(*swept.values()):
            varied = dict(zip(swept, combination, strict=True))
            given = {name: value for name, value in overrides.items() if name in schema} | varied
            given = replace(job, values=given).checked().values
            label = " ".join([job.label, *(f"{name}={value}" for name, value in varied.items())])
            planned = replace(job, label=label, values=job.values | given)
            try:
                jobs.append(planned.checked())
            except InputError as error:
                jobs.append(replace(planned, problem=str(error)))
    return jobs


def _files(target: str) -> dict[str, Path]:
    if target.endswith((".yaml", ".yml")) and Path(target).is_file():
        return {Path(target).name: Path(target)}
    shipped = {f"{path.parent.name}/{path.stem}": path for path in sorted(project_folder().glob("params/*/*.yaml"))}
    if found := {name: path for name, path in shipped.items() if target.rstrip("/") in (name, path.parent.name)}:
        return found
    choices = shipped if "/" in target else dict.fromkeys(path.parent.name for path in shipped.values())
    raise InputError(f"There is no profile or parameter file '{target}'.{suggest(target, choices)}")


def _read(label: str, path: Path) -> Job:
    notebooks = {
        path.stem: path for path in sorted(project_folder().glob("notebooks/*.ipynb")) if path.stem != "00_overview"
    }
    if (name := path.name.split(".")[0]) not in notebooks:
        raise InputError(f"{path} must be called NOTEBOOK.yaml or NOTEBOOK.VARIANT.yaml.{suggest(name, notebooks)}")
    try:
        values = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        return Job(label, notebooks[name], {}, f"{path} is not valid YAML: {' '.join(str(error).split())}")
    if not isinstance(values, dict):
        return Job(label, notebooks[name], {}, f"{path} must hold lines of the form 'name: value'.")
    return Job(label, notebooks[name], values)


def default_profile(fetch: bool) -> tuple[str, str]:
    """`quick` if its data is at hand or can be downloaded, and otherwise `demo`, with the reason."""
    from evosent.data import CATALOGUE, GROUPS, download, is_present

    sources = [
        job.values.get(name, [])
        for job in plan(["quick"], {}, {})
        for name in ("dataset", "lexicons", "ablation_lexicons")
    ]
    names = dict.fromkeys(name for source in sources for name in ([source] if isinstance(source, str) else source))
    if not (missing := [name for name in names if name in CATALOGUE | GROUPS and not is_present(name)]):
        return "quick", "its data is at hand."
    if not fetch:
        return "quick", f"if {', '.join(missing)} can be downloaded, and otherwise demo."
    try:
        for name in missing:
            download(name)
    except InputError as error:
        return "demo", f"the data for quick is not at hand. {error}"
    return "quick", "its data has been downloaded."
