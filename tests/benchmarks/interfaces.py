"""Time and peak memory through each way in, on generated inputs of the usual size and of ten times that."""

import argparse
import sys
import tempfile
from pathlib import Path

import harness
import numpy as np
import pandas as pd

from evosent import load_faces, load_texts
from evosent.runs.notebook import shipped_project

USUAL_ROWS = 1000
EVOSENT = Path(sys.executable).with_name("evosent")
FROM_PYTHON = {
    "01_arabic_ga_dnn": "make_pipeline(e.ArabicFeatures(), StandardScaler(), e.GeneticMLPClassifier(40, 30))",
    "02_cnn_lstm_vs_classical": "e.SequenceClassifier('cnn-lstm', 2, lstm_units=32)",
    "03_cnn_ga_faces": "e.GeneticCNNClassifier(3, 1, n_parents=2, max_filter_size=3, max_filter_count=4, epochs=1)",
    "04_aaco_svm": "make_pipeline(WordTfidf(), e.AntColonySVC(5, 2))",
    "05_best_model": "NBLinearClassifier()",
}
LOAD = {"faces": "X, y = e.load_faces({!r})", "text": "rows = e.load_texts({!r}); X, y = rows['text'], rows['label']"}
IMPORTS = {
    "01_arabic_ga_dnn": "from sklearn.pipeline import make_pipeline; from sklearn.preprocessing import StandardScaler",
    "04_aaco_svm": "from sklearn.pipeline import make_pipeline; from evosent.models import WordTfidf",
    "05_best_model": "from evosent.models import NBLinearClassifier",
}
# Short trainings, so that start-up, loading and rendering show.
BRIEF = {
    "01_arabic_ga_dnn": {"repeats": 1, "generations": 10, "epochs": 2},
    "02_cnn_lstm_vs_classical": {"epochs": 1, "batch_size": 64, "variants": "false"},
    "03_cnn_ga_faces": {"generations": 1, "epochs": 1, "scale_epochs": 1, "batch_size": 64}
    | {"final_epochs": 1, "improved_epochs": 1},
    "04_aaco_svm": {"repeats": 1, "control_seeds": 1, "iterations": 1, "rivals": "ebc"},
    "05_best_model": {"repeats": 1, "epochs": 1, "batch_size": 64},
}


def write_input(notebook, n_rows, folder):
    """Three demo reviews joined, a tenth with the other label, and rare words among them; or demo faces with noise."""
    rng, path = np.random.default_rng(n_rows), folder / "rows.csv"
    if "faces" in notebook:
        images, labels = load_faces("demo-faces")
        rows = rng.integers(len(images), size=n_rows)
        noisy = (images[rows] + rng.integers(-20, 20, (n_rows, 48, 48))).clip(0, 255).reshape(n_rows, -1)
        table = {
            "emotion": np.where(labels[rows] == "happy", 3, 4),
            "pixels": [" ".join(map(str, row)) for row in noisy],
        }
    else:
        demo = load_texts("demo-english" if "svm" in notebook else "demo-arabic")
        letters = np.array(list("abcdefghij" if "svm" in notebook else "بتجدرسعفكم"))
        pools, labels = demo.groupby("label")["text"].agg(np.array).tolist(), rng.integers(2, size=n_rows)
        rare = ["".join(letters[list(map(int, str(number + 100)))]) for number in rng.zipf(1.2, 10 * n_rows)]
        texts = [" ".join([*rng.choice(pools[label], 3), *rare[row::n_rows]]) for row, label in enumerate(labels)]
        table = {"text": texts, "label": labels ^ (rng.random(n_rows) < 0.1)}
    pd.DataFrame(table).to_csv(path, index=False)
    return path


def ways_in(notebook, path):
    options = [part for pair in (BRIEF[notebook] | {"dataset": path}).items() for part in ("-p", *pair)]
    load = LOAD["faces" if "faces" in notebook else "text"].format(str(path))
    code = f"import evosent as e\n{IMPORTS.get(notebook, '')}\n{load}\n{FROM_PYTHON[notebook]}.fit(X, y).predict(X)"
    source = shipped_project() / f"notebooks/{notebook}.ipynb"
    ways = {
        "Python": [sys.executable, "-c", code],
        "papermill": [sys.executable, "-m", "papermill", source, "out.ipynb", *options],
        "evosent run": [EVOSENT, "run", f"demo/{notebook}", *options, "-p", "output_dir", "run"],
        "evosent predict": [EVOSENT, "predict", "run", path, "-o", "labelled.csv"],
        "evosent evaluate": [EVOSENT, "evaluate", "run", path],
    }
    explained = {"--explain": [EVOSENT, "predict", "run", path, "-o", "explained.csv", "--explain"]}
    return ways if "faces" in notebook else ways | explained


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", default=list(BRIEF), help="by default, all five")
    parser.add_argument("--rows", nargs="+", type=int, default=[USUAL_ROWS, 10 * USUAL_ROWS])
    options = parser.parse_args()
    commands = {"--help": ["--help"], "data": ["data"], "run demo --dry-run": ["run", "demo", "--dry-run"]}
    harness.report(
        "Start-up", [{"evosent": name} | harness.measure([EVOSENT, *rest], ".") for name, rest in commands.items()]
    )
    for notebook in options.notebooks:
        rows = []
        for n_rows in options.rows:
            with tempfile.TemporaryDirectory() as folder:
                for way, command in ways_in(notebook, write_input(notebook, n_rows, Path(folder))).items():
                    rows.append({"rows": n_rows, "way in": way} | harness.measure(command, folder))
        harness.report(notebook, rows)
