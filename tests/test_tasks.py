import os
import signal
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from evosent.evaluation.statistics import bootstrap
from evosent.runs.provenance import results_memory
from evosent.tasks import derive_seed, run_tasks


def python(code, **options):
    return subprocess.check_output([sys.executable, "-B", "-c", code], text=True, **options).strip()


def test_seeds_depend_on_their_parts_and_not_on_the_process():
    code = "from evosent.tasks import derive_seed; print(derive_seed(0, 'strict', (1, 2)))"
    assert int(python(code)) == derive_seed(0, "strict", (1, 2))
    assert len({derive_seed(seed, repeat) for seed in range(20) for repeat in range(20)}) == 400


def test_a_bootstraps_small_products_get_one_thread_and_the_others_come_back():
    def threads():
        return max(pool["num_threads"] for pool in threadpool_info())

    seen = []
    with threadpool_limits(2):
        bootstrap(lambda rows: seen.append(seen[0] if seen else threads()) or rows.mean(), np.arange(5))
        assert (seen[0], threads()) == (1, 2)


def test_a_model_that_holds_a_set_of_words_is_recognised_by_another_process(tmp_path):
    code = f"""
from evosent.models import classical_model
from evosent.tasks import run_tasks
run_tasks(len, [(classical_model("nb", 1),)], label="", memory={str(tmp_path)!r})
"""
    for order_of_sets in "12":
        python(code, env=os.environ | {"PYTHONHASHSEED": order_of_sets})
    assert len(list(tmp_path.rglob("output.pkl"))) == 1


def test_a_function_edited_in_a_notebook_is_not_mistaken_for_its_earlier_self(tmp_path):
    def run(source):
        exec(source, namespace := {"__name__": "__main__"})
        return run_tasks(namespace["f"], [(3,)], label="", memory=str(tmp_path))

    assert run("def f(x): return x + 1") == [4]
    assert run("def f(x): return x * 10") == [30]


def test_each_task_keeps_to_its_threads_and_they_are_part_of_its_key(tmp_path):
    def most_threads():
        return max(pool["num_threads"] for pool in threadpool_info())

    with joblib.parallel_config("sequential"):
        found = [run_tasks(most_threads, [()], label="", memory=str(tmp_path), threads=threads) for threads in (1, 2)]
    assert found == [[1], [2]]


@pytest.fixture
def users_code(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/rate.py").write_text("RATE = 1")
    (tmp_path / "mine.py").write_text(
        "class Model:\n    def score(self):\n        from parts.rate import RATE\n        return RATE"
    )
    return """
import importlib, operator, pathlib, mine
from evosent.tasks import run_tasks
def score(**options):
    print(*run_tasks(operator.methodcaller("score"), [(mine.Model(),)], label="", memory="cache", **options))
"""


def test_a_users_module_and_what_it_imports_are_part_of_the_key(users_code, tmp_path):
    def score():
        return python(users_code + "score()", cwd=tmp_path), len(list(tmp_path.rglob("output.pkl")))

    assert score() == score() == ("1", 1)
    (tmp_path / "parts/rate.py").write_text("RATE = 2")
    assert score() == ("2", 2)
    (tmp_path / "mine.py").write_text((tmp_path / "mine.py").read_text() + " * 10")
    assert score() == ("20", 3)


def test_a_module_edited_under_a_running_process_leaves_no_stale_score_or_worker(users_code, tmp_path):
    session = """
score(n_jobs=2)
pathlib.Path("mine.py").write_text("class Model:\\n    def score(self): return 5")
score()  # Python still runs the old class
importlib.reload(mine)
score()
score(n_jobs=2)
"""
    assert python(users_code + session, cwd=tmp_path).split() == ["1", "1", "5", "5"]
    assert python(users_code + "score()", cwd=tmp_path) == "5"


def test_a_remembered_net_with_our_layers_loads_in_a_process_that_has_not_imported_them(tmp_path):
    code = """
import sys, numpy, evosent
from evosent.tasks import run_tasks
def build():
    print("built")
    return [evosent.build_cnn([3, 3, 3], [2, 2, 2], regularised=True)]
[[net]] = run_tasks(build, [()], label="", memory="cache")
print(net(numpy.full((1, 48, 48), 9.0)).tolist())
"""
    first, again = (python(code, cwd=tmp_path) for _ in range(2))
    assert first == f"built\n{again}"


@pytest.mark.parametrize("how", ["raised", "killed"])
def test_running_out_of_memory_is_not_remembered_and_nor_is_a_search_that_met_it(how, tmp_path):
    options = {"label": "fits", "memory": str(tmp_path)}

    def needy(marker, how):
        if Path(marker).exists():
            raise MemoryError if how == "raised" else os.kill(os.getpid(), signal.SIGKILL)
        return "done"

    def search():
        return run_tasks(needy, [(short, how), ("plenty", how)], n_jobs=2, if_out_of_memory="failed", **options)

    (short := tmp_path / "short").touch()
    assert run_tasks(search, [()], here=True, **options) == [["failed", "done"]]
    with pytest.raises(MemoryError, match="ran out of memory, even alone"):
        run_tasks(needy, [(short, how)], n_jobs=2, **options)
    short.unlink()
    assert run_tasks(search, [()], here=True, **options) == [["done", "done"]]
    short.touch()
    assert run_tasks(search, [()], here=True, **options) == [["done", "done"]]


def test_a_cache_that_cannot_be_written_is_named_and_the_work_is_done(tmp_path, monkeypatch):
    (tmp_path / "file").touch()  # permissions would not stop a test that runs as root
    monkeypatch.setenv("EVOSENT_CACHE", str(tmp_path / "file"))
    with pytest.warns(UserWarning, match="Cannot write to the cache"):
        assert run_tasks(abs, [(-1,)], label="", memory=results_memory()) == [1]


def test_importing_and_running_leave_the_callers_settings_alone(tmp_path):
    code = """
import os, joblib, matplotlib, pandas, seaborn, sklearn
from joblib.externals.loky import process_executor
def settings():
    backend, n_jobs = joblib.parallel.get_active_backend()
    style = {name: matplotlib.rcParams[name] for name in matplotlib.rcParams if name != "backend"}
    environment = {name: value for name, value in os.environ.items() if name != "KERAS_BACKEND"}
    return style, process_executor._MAX_MEMORY_LEAK_SIZE, type(backend), n_jobs, environment
before = settings()
from evosent.data import text_datasets
from evosent.data.splits import make_splits
from evosent.report.plots import plot_scores
from evosent.runs.run import Run
from sklearn.dummy import DummyClassifier
In = ['output_dir: str = ""\\njobs = 2\\nthreads = 1\\nscheduler = ""']
exec(In[0])
run = Run("mine", globals(), datasets := text_datasets("demo-english"))
run.compare({"majority": DummyClassifier()}, make_splits(datasets, "strict", 2, 0, test=0.2, validation=0.2))
run.figure("scores", plot_scores(run.results), "")
print(settings() == before)
"""
    clean = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "EVOSENT_CACHE") if name in os.environ}
    assert python(code, cwd=tmp_path, env=clean).endswith("True")


def test_what_needs_no_net_imports_no_keras():
    code = """
import sys, evosent, evosent.runs.cli, evosent.runs.run
from evosent import ArabicFeatures, AntColonySVC, GeneticCNNClassifier, GeneticMLPClassifier, SequenceClassifier
GeneticMLPClassifier(4, 2).fit([[0.0], [1.0]], [0, 1])
evosent.runs.run.provenance()
print(sorted({"keras", "torch"} & set(sys.modules)))
"""
    assert python(code) == "[]"
