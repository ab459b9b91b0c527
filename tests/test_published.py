import re

import pandas as pd

from evosent.runs.notebook import shipped_project
from evosent.runs.overview import finished_runs, newest
from evosent.runs.publish import readme_answers, summary

ROOT = shipped_project()
REPORTS = ROOT / "outputs/reports"


def test_the_readmes_figures_are_the_published_ones():
    readme = (ROOT / "README.md").read_text("utf-8")
    rows = re.findall(r"^\| \[.*\]\(outputs/reports/([\w.-]+)\) \| `([\w-]+)` (.*)$", readme, re.M)
    assert {folder for folder, *_ in rows} == {path.parent.name for path in REPORTS.glob("*/run.json")}
    for folder, dataset, cells in rows:
        metrics = pd.read_csv(REPORTS / folder / "metrics.csv").query("protocol == 'strict'")
        means = metrics[metrics["dataset"] == dataset].groupby("model")["accuracy"].mean()
        stated = re.findall(r"`([\w-]+)` ([\d.]+)", cells)
        assert len(stated) == 3
        assert stated == [(model, f"{100 * means[model]:.1f}") for model, _ in stated]


def test_the_published_files_are_small_and_hold_no_local_path():
    files = [path for path in REPORTS.rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 25e6
    local = re.compile(rb"[\s\"'>](/(home|Users|root|tmp|work)/|[A-Z]:\\)")
    assert [path for path in files if path.suffix != ".png" and local.search(path.read_bytes())] == []


def test_the_summary_and_the_readmes_answers_are_what_the_published_files_give():
    runs = newest(finished_runs(REPORTS))
    assert (ROOT / "outputs/README.md").read_text("utf-8") == summary(runs)
    assert f"this -->\n{readme_answers(runs, 'outputs/reports')}<!-- up to" in (ROOT / "README.md").read_text("utf-8")
