"""Each runs in a new interpreter, since a process that has imported torch starts no workers."""

import subprocess
import sys

import pandas as pd
import psutil
import pytest
from sklearn.pipeline import make_pipeline

from evosent import predict
from evosent.data import text_datasets
from evosent.models import WordTfidf
from evosent.models.calibration import Calibrated
from evosent.report.display import spreadsheet_csv
from evosent.runs.saved_model import SavedModel

START = """
import joblib, os, sys, time
from evosent.runs import cores
joblib.cpu_count = lambda: 2
"""
SPREAD = START + "cores.SECONDS_WORTH_SPREADING = 0\n"
OWN_CLASS = """
import os, pathlib
from sklearn.naive_bayes import BernoulliNB

class Mine(BernoulliNB):
    def predict_proba(self, X):
        pathlib.Path(f"{os.getpid()}.pid").touch()
        return super().predict_proba(X)
"""


def printed(code, **options):
    return subprocess.check_output([sys.executable, "-c", code], timeout=120, **options).decode()


def test_answers_keep_their_order_and_few_batches_are_read_ahead_of_a_slow_reader():
    code = """
read = []
batches = (read.append(n) or n for n in range(30))
for n, pid in cores.on_all_cores(lambda n: (time.sleep(0.02 * (n % 3 == 1)) or n, os.getpid()), batches, 30):
    print(n, len(read) - n, pid == os.getpid())
    time.sleep(0.01)
"""
    order, ahead, is_here = zip(*map(str.split, printed(SPREAD + code).splitlines()), strict=True)
    assert list(map(int, order)) == list(range(30)) and max(map(int, ahead)) <= 5
    assert is_here == ("True", *["False"] * 29)


@pytest.mark.parametrize(
    "start", [START + "cores.SECONDS_WORTH_SPREADING = 60\n", SPREAD + "sys.modules['torch'] = os\n"]
)
def test_little_work_and_a_net_stay_in_one_process(start):
    code = "print(set(cores.on_all_cores(lambda _: os.getpid(), iter(range(5)), 5)) == {os.getpid()})"
    assert printed(start + code).strip() == "True"


@pytest.mark.parametrize(("fault", "kind"), [("1 / 0", "ZeroDivisionError"), ("os._exit(1)", "MemoryError")])
def test_a_workers_failure_reaches_the_caller(fault, kind):
    code = f"""
try:
    list(cores.on_all_cores(lambda n: {fault} if n == 3 else n, iter(range(20)), 20))
except {kind}:
    print("raised")
"""
    assert printed(SPREAD + code).strip() == "raised"


def test_workers_end_when_their_parent_is_killed():
    code = "for n in cores.on_all_cores(lambda n: n, iter(range(9)), 9): n == 2 and (print(flush=True), time.sleep(60))"
    with psutil.Popen([sys.executable, "-c", SPREAD + code], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert len(parent.children()) >= 2
        parent.kill()
        parent.communicate(timeout=30)  # the pipe stays open while any worker lives


@pytest.mark.parametrize("can_fork", {False, sys.platform == "linux"})
def test_workers_write_what_one_process_does_with_a_users_own_class(tmp_path, monkeypatch, can_fork):
    (tmp_path / "spread_module.py").write_text(OWN_CLASS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    [data] = text_datasets("demo-arabic")
    model = make_pipeline(WordTfidf(), __import__("spread_module").Mine()).fit(data.X, data.y)
    SavedModel.of(Calibrated(model, None), "any", data).save(tmp_path / "model")
    texts, trust = [*data.X[:100], "", "zzz", *data.X[100:]], ["spread_module.Mine"]
    expected = spreadsheet_csv(predict(tmp_path, pd.Series(texts), trust=trust))
    code = f"""
cores.CAN_FORK = {can_fork}
from evosent.data import tables
tables.BATCH_ROWS = 20
from evosent.runs.predictions_file import write_predictions
write_predictions(".", "-", None, trust={trust})
"""
    assert printed(SPREAD + code, input="\n".join(texts).encode()) == expected
    assert len(list(tmp_path.glob("*.pid"))) > 2  # this process, the command, and a worker
