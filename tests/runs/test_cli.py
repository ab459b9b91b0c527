"""The command line, on a project whose one notebook is small but takes every step of a study."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pandas as pd
import psutil
import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

from evosent import InputError
from evosent.runs.cli import app
from evosent.runs.notebook import shipped_project
from evosent.runs.plan import default_profile

EVOSENT = Path(sys.executable).with_name("evosent")
PARAMETERS = """
dataset: str = "demo-english"
seed: int = 0
trouble: str = "none"  # one of: none, bug, hang
show_examples: bool = False
output_dir: str = ""
jobs: int = 1
threads: int = 1
scheduler: str = ""
"""
IMPORTS = """
import os, pathlib, time
from evosent.data import text_datasets
from evosent.data.splits import make_splits
from evosent.evaluation import Claims
from evosent.models import linear_text_model
from evosent.report.plots import plot_scores
from evosent.runs.run import Run, show_findings
from evosent.tasks import run_tasks
show_findings()
"""
STUDY = """
datasets = text_datasets(dataset)
run = Run("09_small", globals(), datasets)
assert trouble != "bug", "an invented bug"
if trouble == "hang":
    with run.workers():
        run_tasks(lambda _: (pathlib.Path(f"{os.getpid()}.pid").touch(), time.sleep(600)), [(0,), (1,)], label="")
splits = make_splits(datasets, "strict", 2, seed, test=0.2, validation=0.2)
run.compare({"linear": linear_text_model()}, splits, fitted=["linear"])
run.figure("scores", plot_scores(run.results), "Scores.")
run.table("scores", run.results.metrics(), "Scores.")
claims = Claims(run.results, paper_budget=True)
claims.score("An invented claim", "Table 1", "linear", paper_rows=100)
run.verdicts(claims)
run.save(claims, featured="linear", key_figure="scores")
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    new = nbformat.v4
    cells = [new.new_code_cell(IMPORTS), new.new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]})]
    cells += [new.new_markdown_cell("## Verdicts"), new.new_code_cell(STUDY)]
    for folder in ("notebooks", "params/mine"):
        (tmp_path / folder).mkdir(parents=True)
    shutil.copy(shipped_project() / "notebooks/00_overview.ipynb", tmp_path / "notebooks")
    nbformat.write(
        new.new_notebook(cells=cells, metadata={"language_info": {"name": "python"}}),
        tmp_path / "notebooks/09_small.ipynb",
    )
    (tmp_path / "params/mine/09_small.yaml").write_text("seed: 0")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("EVOSENT_RUNS", raising=False)
    return tmp_path


def evosent(*arguments):
    return subprocess.run([EVOSENT, *arguments], capture_output=True, text=True)


def page(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def cached_results():
    return {path: path.stat().st_mtime_ns for path in Path(os.environ["EVOSENT_CACHE"]).rglob("output.pkl")}


def test_a_sweep_with_a_failure_is_indexed_and_then_resumes_without_training(project):
    (project / "09_small.broken.yaml").write_text("trouble: bug")
    (project / "09_small.typo.yaml").write_text("sead: 1")
    assert evosent("run", "09_small.broken.yaml", "09_small.typo.yaml", "mine").returncode == 1
    assert len(list(project.glob("outputs/runs/*/run.json"))) == 1  # the run after the failures finished
    assert evosent("run", "mine", "--sweep", "seed=1").returncode == 0
    runs = project / "outputs/runs"
    index, finished = page(runs / "index.html"), sorted(path.parent for path in runs.glob("*/run.json"))
    assert len(finished) == 2
    assert all(
        text in index.text for text in ("an invented bug", "Did you mean 'seed'", "An invented claim", "not tested")
    )
    assert [cell.text for cell in index("td", {"data-column": "what differs"})] == ["seed=1", "seed=0"]
    for link in (link["href"].partition("#") for link in index.main("a") if not link["href"].startswith("#")):
        assert not link[2] or page(runs / link[0]).find(id=link[2])
        assert (runs / link[0]).is_file()

    folder = finished[0]
    saved = [
        "notebook.ipynb",
        "predictions.csv",
        "model/model.skops",
        "tables/scores.tex",
        "figures/scores.pdf",
        "histories/linear.csv",
    ]
    assert [name for name in saved if not (folder / name).is_file()] == []
    assert page(folder / "report.html").find(class_="answer").text.startswith("On demo-english, logistic regression")
    metrics, predictions = (pd.read_csv(folder / f"{name}.csv") for name in ("metrics", "predictions"))
    assert (
        ",".join(metrics)
        == "dataset,model,protocol,repeat,n_test,accuracy,precision,recall,f1,macro_f1,seconds,n_train"
    )
    assert (
        ",".join(pd.read_csv(folder / "claims.csv"))
        == "claim,source,dataset,protocol,paper,ours,low,high,p_adjusted,verdict,reason,primary,footing,kind"
    )
    right = predictions["label"] == predictions["predicted"]
    assert right.groupby(predictions["repeat"]).mean().tolist() == pytest.approx(metrics["accuracy"].tolist())

    before = cached_results()
    (project / "09_small.broken.yaml").write_text("seed: 1")
    assert evosent("run", "09_small.broken.yaml", "--jobs", "2").returncode == 0
    assert cached_results() == before
    assert "an invented bug" not in page(runs / "index.html").text

    shutil.copytree(Path(__file__).with_name("format_1_run"), project / "old/run")
    assert [evosent("publish", folder).returncode for folder in ("old", "outputs/runs")] == [0, 0]
    assert "| An invented claim | demo-english |" in (project / "outputs/README.md").read_text(encoding="utf-8")
    assert not any(str(project).encode() in path.read_bytes() for path in (project / "outputs/reports").rglob("*.*"))


def test_an_edited_notebook_replaces_no_run_and_a_run_replaces_no_page_of_the_users(project):
    (mine := project / "mine").mkdir()
    (mine / "report.html").write_text("mine")
    (project / "09_small.kept.yaml").write_text("output_dir: mine")
    first = evosent("run", "mine", "09_small.kept.yaml")
    assert (first.returncode, [path.name for path in mine.iterdir()]) == (1, ["report.html"])
    assert "report.html is not as evosent wrote it" in first.stderr

    [record], [failure] = (project.glob(f"outputs/runs/*/{name}.json") for name in ("run", "failure"))
    before, notebook = record.read_bytes(), project / "notebooks/09_small.ipynb"
    notebook.write_text(notebook.read_text().replace("test=0.2", "test=0.3"))
    (project / "09_small.kept.yaml").write_text("seed: 0")
    (notes := failure.with_name("notes.txt")).write_text("mine")
    assert evosent("run", "09_small.kept.yaml").returncode == 0
    assert (record.read_bytes(), notes.exists(), failure.exists()) == (before, True, False)
    assert Path(f"{record.parent}-2/report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        ("run mine --out site", "index.html"),
        ("publish runs --to site", "README.md"),
        ("publish runs --to site", "reports/index.html"),
        ("publish runs --to site", "reports/09_small/report.html"),
        ("publish runs --to site", "reports/09_small/metrics.csv"),
    ],
)
def test_a_users_file_stops_an_index_or_a_publication_before_it_starts(arguments, name, project):
    shutil.copytree(Path(__file__).with_name("format_1_run"), project / "runs/old")
    (path := project / "site" / name).parent.mkdir(parents=True)
    path.write_text("mine")
    result = CliRunner().invoke(app, arguments.split())
    assert (result.exit_code, [file.read_text() for file in project.glob("site/**/*.*")]) == (2, ["mine"])
    assert f"{path.name} is not as evosent wrote it" in result.output


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_batch_that_is_stopped_or_killed_leaves_no_kernel_or_worker(stop, status, project):
    command = [EVOSENT, "run", "mine", "-p", "trouble", "hang", "--sweep", "seed=0,1", "--jobs", "2"]
    # A shell's background job ignores Ctrl-C, and so would its children.
    batch = subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    while len(list(project.glob("*.pid"))) < 2:
        assert batch.poll() is None
        time.sleep(0.1)
    family = psutil.Process(batch.pid).children(recursive=True)
    batch.send_signal(stop)
    assert batch.wait(timeout=60) == status
    _, alive = psutil.wait_procs(family, timeout=10)
    assert len(family) >= 3
    assert [process for process in alive if process.status() != psutil.STATUS_ZOMBIE] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run quik", "Did you mean 'quick'"),
        ("run quick/04_aco_svm", "Did you mean 'quick/04_aaco_svm'"),
        ("run demo -p sead 1", "Did you mean 'seed'"),
        ("run demo -p epochs many", "'epochs' cannot be 'many'"),
        ("run demo -p seed -1", "'seed' cannot be '-1'"),
        ("run demo -p seed", "-p NAME VALUE"),
        ("run demo --sweep dataset=masc,ajtg", "Did you mean 'ajgt'"),
        ("run demo -p dataset missing.xlsx", "missing.xlsx"),
        ("data mask", "Did you mean 'masc'"),
        ("predict nowhere -", "no run folder"),
    ],
)
def test_a_mistake_stops_everything_with_its_name(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, arguments.split())
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert message in result.output


def test_a_dry_run_lists_the_runs_and_writes_nothing(project):
    result = CliRunner().invoke(app, ["run", "mine", "--sweep", "seed=3,4", "--dry-run"])
    assert result.output.splitlines() == ["mine/09_small seed=3: seed=3", "mine/09_small seed=4: seed=4"]
    assert not (project / "outputs").exists()


def test_with_no_data_to_be_had_the_default_is_demo_and_says_why(tmp_path, monkeypatch):
    def offline(name):
        raise InputError("no connection")

    monkeypatch.setenv("EVOSENT_DATA", str(tmp_path))
    monkeypatch.setattr("evosent.data.download", offline)
    assert default_profile(fetch=True) == ("demo", "the data for quick is not at hand. no connection")


def test_init_copies_the_project_once(tmp_path):
    assert CliRunner().invoke(app, ["init", str(tmp_path)]).exit_code == 0
    assert (tmp_path / "params/quick/04_aaco_svm.yaml").is_file()
    assert "already exists" in CliRunner().invoke(app, ["init", str(tmp_path)]).output
