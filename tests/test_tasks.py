import os
import subprocess
import sys

import joblib
from threadpoolctl import threadpool_info

from evosent.tasks import derive_seed, run_tasks


def test_seeds_depend_on_their_parts_and_not_on_the_process():
    code = "from evosent.tasks import derive_seed; print(derive_seed(0, 'strict', (1, 2)))"
    assert int(subprocess.check_output([sys.executable, "-c", code])) == derive_seed(0, "strict", (1, 2))
    assert len({derive_seed(seed, repeat) for seed in range(20) for repeat in range(20)}) == 400


def test_a_model_that_holds_a_set_of_words_is_recognised_by_another_process(tmp_path):
    code = f"""
from evosent.models.texts.classical import classical_model
from evosent.tasks import run_tasks
run_tasks(len, [(classical_model("nb", 1),)], label="", memory={str(tmp_path)!r})
"""
    for order_of_sets in "12":
        subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": order_of_sets}, check=True)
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


def test_what_needs_no_net_imports_no_keras():
    code = """
import sys, evosent, evosent.runs.cli, evosent.runs.run
from evosent import ArabicFeatures, AntColonySVC, GeneticCNNClassifier, GeneticMLPClassifier, SequenceClassifier
GeneticMLPClassifier(4, 2).fit([[0.0], [1.0]], [0, 1])
print(sorted({"keras", "torch"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
