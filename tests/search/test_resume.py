import importlib
import signal
import subprocess
import sys
from collections import Counter
from multiprocessing.pool import ThreadPool
from pathlib import Path

import pytest
from distributed import LocalCluster
from joblib.parallel import get_active_backend
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from evosent import AntColonySVC, InputError
from evosent.data import text_datasets
from evosent.data.splits import make_splits
from evosent.evaluation import compare
from evosent.models import WordTfidf
from evosent.runs.workers import Workers

HERE = Path(__file__).parent


@pytest.fixture
def history(monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    return importlib.import_module("resumable_search").history


@pytest.fixture
def undisturbed(history, tmp_path_factory):
    return history(tmp_path_factory.mktemp("undisturbed"))


def lines(path):
    return path.read_text().splitlines()


def test_a_search_killed_at_several_points_ends_with_the_undisturbed_history(undisturbed, tmp_path):
    command = [sys.executable, HERE / "resumable_search.py", tmp_path]
    for point in (1, 9, 20):
        (tmp_path / f"die-at-{point}").touch()
        assert subprocess.run(command).returncode == -signal.SIGKILL
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == undisturbed
    evaluated = lines(tmp_path / "evaluated")
    assert len(evaluated) == len(set(evaluated)) + 3  # only the three that were cut short ran again


def test_a_truncated_cache_file_costs_one_evaluation(history, undisturbed, tmp_path):
    history(tmp_path)
    before = len(lines(tmp_path / "evaluated"))
    damaged = next(tmp_path.rglob("output.pkl"))
    damaged.write_bytes(damaged.read_bytes()[:20])
    assert history(tmp_path) == history(tmp_path) == undisturbed
    assert len(lines(tmp_path / "evaluated")) == before + 1


def on_a_cluster(action):
    """In a thread of its own, which keeps joblib's settings from other tests and turns a deadlock into a failure."""

    def connected():
        Workers(scheduler=cluster.scheduler_address)()
        with get_active_backend()[0].client as client:
            assert not client.amm.running()
            return action()

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        return ThreadPool(1).apply_async(connected).get(timeout=300)


def test_a_cluster_gets_the_data_once_a_worker_and_survives_the_loss_of_one(history, undisturbed, tmp_path):
    (calm := tmp_path / "calm").mkdir()
    (tmp_path / "die-at-12").touch()
    assert on_a_cluster(lambda: (history(calm), history(tmp_path))) == (undisturbed, undisturbed)
    assert list(Counter(lines(calm / "received")).values()) == [1, 1]
    assert not (tmp_path / "die-at-12").exists()


def test_fits_that_hold_searches_give_the_local_result_on_a_cluster_that_loses_a_worker(history, tmp_path):
    die_once, marker = sys.modules["resumable_search"].die_once, tmp_path / "die"
    splits = make_splits(text_datasets("demo-english"), "strict", 6, 0, test=0.2, validation=0.2)
    models = {
        "svm": make_pipeline(FunctionTransformer(lambda X: die_once(marker) or X), WordTfidf(), AntColonySVC(3, 2))
    }
    local = compare(models, splits)
    marker.touch()
    remote = on_a_cluster(lambda: compare(models, splits))
    assert [trial.probabilities.tolist() for trial in remote] == [trial.probabilities.tolist() for trial in local]
    assert not marker.exists()


def test_an_address_that_is_not_a_schedulers_is_named():
    with pytest.raises(InputError, match="nonsense://127.0.0.1"):
        Workers(scheduler="nonsense://127.0.0.1")
