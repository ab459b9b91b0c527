import re

import pandas as pd

from evosent.runs.plan import shipped_project
from evosent.runs.publish import summary

ROOT = shipped_project()
REPORTS = ROOT / "outputs/reports"


def test_the_readmes_figures_are_the_published_ones():
    stated = re.findall(r"^\| `([\w-]+)`.*\| ([\d.]+) \| ([\d.]+) \|$", (ROOT / "README.md").read_text("utf-8"), re.M)
    metrics = pd.read_csv(REPORTS / "01_arabic_ga_dnn/metrics.csv").query("protocol == 'strict'")
    f1 = metrics.groupby(["model", "dataset"])["f1"].mean().map(lambda score: f"{100 * score:.1f}")
    assert stated
    assert stated == [(model, f1[model, "masc"], f1[model, "ajgt"]) for model, *_ in stated]


def test_the_summary_is_what_the_published_files_give():
    assert (ROOT / "outputs/README.md").read_text("utf-8") == summary(REPORTS)
