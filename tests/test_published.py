import re

import pandas as pd

from evosent.runs.notebook import shipped_project
from evosent.runs.overview import comparisons, finished_runs
from evosent.runs.publish import summary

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


def test_runs_with_other_settings_on_other_data_are_not_compared():
    runs = [run for run in finished_runs(REPORTS) if run.record["notebook"] == "05_best_model"]
    assert len(runs) > 1 and comparisons(runs) == []


def test_the_summary_is_what_the_published_files_give():
    assert (ROOT / "outputs/README.md").read_text("utf-8") == summary(REPORTS)
