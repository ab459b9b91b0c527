"""Copy finished runs into `outputs/reports`, and sum them up in Markdown that reads on a git host."""

import re
import shutil
from pathlib import Path

from evosent.errors import InputError
from evosent.runs.batch import write_index
from evosent.runs.overview import FinishedRun, finished_runs
from evosent.runs.written import require_own

_PUBLISHED = ("report.html", "metrics.csv", "claims.csv", "run.json")
_INTRODUCTION = """# Published results

`evosent publish` writes this page from the files in [reports](reports). Open `reports/index.html` in a browser for the
whole reports. Scores are in per cent and gaps in points, with 95% intervals. A claim *reproduces* under the paper's own
protocol, and *holds* under the strict one: [what the protocols and verdicts mean](../docs/studies.md).
"""


def publish_runs(runs_folder: Path, outputs: Path) -> list[str]:
    """Each notebook's newest run replaces its published one. Other notebooks' reports stay."""
    newest = {_name(run): run for run in reversed(finished_runs(runs_folder))}
    if not newest:
        raise InputError(f"{runs_folder} holds no finished runs.")
    for run in newest.values():
        if run.record["parameters"]["show_examples"]:
            raise InputError(f"{run.folder} shows rows of its data. Run it with show_examples false before publishing.")
        if not (run.folder / "report.html").exists():
            raise InputError(f"{run.folder} has no report. Make it with 'evosent run'.")
    require_own(outputs, ["README.md", "reports/index.html"], "choose another --to")
    for stable_name in newest:
        # No published folder has a model, so one that does is a whole run.
        require_own(outputs / "reports" / stable_name, [*_PUBLISHED, "key_figure.png", "model"], "choose another --to")
    for stable_name, run in newest.items():
        (target := outputs / "reports" / stable_name).mkdir(parents=True, exist_ok=True)
        for name in reversed(_PUBLISHED):  # run.json marks the others as published, should this be interrupted
            shutil.copyfile(run.folder / name, target / name)
        shutil.copyfile(run.folder / "figures" / f"{run.record['key_figure']}.png", target / "key_figure.png")
    write_index(outputs / "reports")
    (outputs / "README.md").write_text(summary(outputs / "reports"), encoding="utf-8")
    return sorted(newest)


def _name(run: FinishedRun) -> str:
    """A study's name is its notebook's. A run with no claims answers for its data alone, so it is named by that too."""
    first_dataset = re.sub(r"[^\w-]", "_", next(iter(run.record["data"])))
    return run.record["notebook"] + ("" if len(run.read("claims")) else f".{first_dataset}")


def summary(reports: Path) -> str:
    runs = sorted(finished_runs(reports), key=lambda run: run.folder.name)  # a checkout keeps no dates
    return "\n".join([_INTRODUCTION, *map(_section, runs)])


def _section(run: FinishedRun) -> str:
    folder = f"reports/{run.folder.name}"
    files = ", ".join(f"[{name}]({folder}/{name})" for name in _PUBLISHED)
    parts = [
        f"## {run.title}" + ("" if len(run.read("claims")) else f": {', '.join(run.record['data'])}"),
        "\n".join(f"- {line}" for line in run.findings()),
        f"![{run.title}]({folder}/key_figure.png)",
    ]
    if len(run.read("claims")):
        claims = run.claims_table()
        parts += [claims.caption, claims.markdown()]
    return "\n\n".join([*parts, f"Files: {files}"]) + "\n"
