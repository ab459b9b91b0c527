"""Copy finished runs into `outputs/reports`, and sum them up in Markdown that reads on a git host."""

import re
import shutil
from collections.abc import Sequence
from html import escape
from pathlib import Path

from evosent.errors import InputError
from evosent.report.findings import primary
from evosent.runs.batch import write_index
from evosent.runs.overview import FinishedRun, claims_figure, finished_runs, newest
from evosent.runs.written import require_own

_PUBLISHED = ("report.html", "metrics.csv", "claims.csv", "run.json")
_INTRODUCTION = """# Published results

`evosent publish` writes this page from the files in [reports](reports). Open `reports/index.html` in a browser for the
whole reports. Scores are in per cent and leads in points: [what the protocols and verdicts mean](../docs/studies.md).
"""
_README_FINDINGS = re.compile("(?<=<!-- evosent publish writes this -->\n).*?(?=<!-- up to here -->)", re.DOTALL)


def publish_runs(runs_folder: Path, outputs: Path) -> list[str]:
    """Each notebook's newest run replaces its published one. Other notebooks' reports stay."""
    latest = {_name(run): run for run in newest(finished_runs(runs_folder))}
    if not latest:
        raise InputError(f"{runs_folder} holds no finished runs.")
    for run in latest.values():
        if run.record["parameters"]["show_examples"]:
            raise InputError(f"{run.folder} shows rows of its data. Run it with show_examples false before publishing.")
        if not (run.folder / "report.html").exists():
            raise InputError(f"{run.folder} has no report. Make it with 'evosent run'.")
    require_own(outputs, ["README.md", "reports/index.html"], "choose another --to")
    for stable_name in latest:
        # No published folder has a model, so one that does is a whole run.
        require_own(outputs / "reports" / stable_name, [*_PUBLISHED, "key_figure.png", "model"], "choose another --to")
    for stable_name, run in latest.items():
        (target := outputs / "reports" / stable_name).mkdir(parents=True, exist_ok=True)
        for name in reversed(_PUBLISHED):  # run.json marks the others as published, should this be interrupted
            shutil.copyfile(run.folder / name, target / name)
        shutil.copyfile(run.folder / "figures" / f"{run.record['key_figure']}.png", target / "key_figure.png")
    write_index(outputs / "reports")
    runs = newest(finished_runs(outputs / "reports"))
    if figure := claims_figure(runs):
        figure.savefig(outputs / "reports" / "claims.png")
    (outputs / "README.md").write_text(summary(runs), encoding="utf-8")
    if (readme := outputs.parent / "README.md").exists() and _README_FINDINGS.search(text := readme.read_text("utf-8")):
        readme.write_text(
            _README_FINDINGS.sub(lambda _: readme_answers(runs, f"{outputs.name}/reports"), text), "utf-8"
        )
    return sorted(latest)


def _name(run: FinishedRun) -> str:
    return ".".join(filter(None, [run.record["notebook"], re.sub(r"[^\w-]", "_", run.subject)]))


def answers(runs: Sequence[FinishedRun], reports: str) -> str:
    """The picture, and each study's answer. `reports` is the way to their folder."""
    has_picture = any(len(primary(run.read("claims"))) for run in runs)
    picture = [f"![Each paper's main claims: ours beside the paper's]({reports}/claims.png)\n"] if has_picture else []
    lines = [f"- **[{run.title}]({reports}/{run.folder.name})** {run.answer}" for run in runs if not run.subject]
    return "\n".join([*picture, *lines, ""])


def readme_answers(runs: Sequence[FinishedRun], reports: str) -> str:
    """A run of format 1 gave no answer in words."""
    return answers([run for run in runs if "answer" in run.record], reports)


def summary(runs: Sequence[FinishedRun]) -> str:
    return "\n".join([_INTRODUCTION, answers(runs, "reports"), *map(_section, runs)])


def _section(run: FinishedRun) -> str:
    folder = f"reports/{run.folder.name}"
    lines = dict.fromkeys([run.answer, *run.record["findings"]])
    parts = ["\n".join(f"- {line}" for line in lines), f"![{run.short_title}]({folder}/key_figure.png)"]
    if len(run.read("claims")):
        claims = run.claims_table()
        parts += [claims.caption, claims.markdown()]
    parts.append("Files: " + ", ".join(f"[{name}]({folder}/{name})" for name in _PUBLISHED))
    return "\n\n".join([f"<details><summary>{escape(run.short_title)}</summary>", *parts, "</details>\n"])
