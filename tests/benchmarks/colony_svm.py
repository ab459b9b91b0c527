"""AACO-SVM beside RandomizedSearchCV and Optuna around SVC. With --scale, its route for many rows instead."""

import argparse
import time

import harness
import joblib
import numpy as np
import optuna
from scipy import sparse
from scipy.stats import loguniform
from sklearn.model_selection import PredefinedSplit, RandomizedSearchCV
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from evosent import AntColonySVC
from evosent.data import is_present, text_datasets
from evosent.models import WordTfidf
from evosent.models.svm import KernelSVC, TunedLinearSVC

DOMAINS = ("books", "dvd", "electronics", "kitchen")
EVALUATIONS = 100
POOLED_ROWS = 150_000


def features(name, n_rows=None):
    """`(X, y, X_val, y_val)` and `(X_test, y_test)`: 60/20/20 of up to `n_rows` distinct reviews.

    The pooled set gives 150,000 of them to training, and halves the rest.
    """
    data = text_datasets(name)[0]
    distinct = list({text: row for row, text in enumerate(data.X)}.values())
    rows = np.random.default_rng(0).permutation(distinct)[:n_rows]
    train, others = np.split(rows, [POOLED_ROWS if len(rows) > POOLED_ROWS else len(rows) * 3 // 5])
    val, test = np.array_split(others, 2)
    tfidf = WordTfidf()
    split = (tfidf.fit_transform(data.X[train]), data.y[train], tfidf.transform(data.X[val]), data.y[val])
    return split, (tfidf.transform(data.X[test]), data.y[test])


def randomized_search(split, candidates, jobs):
    X, y, X_val, y_val = split
    space = {"C": loguniform(0.1, 1000), "gamma": loguniform(0.01, 10)}
    folds = PredefinedSplit([-1] * len(y) + [0] * len(y_val))
    search = RandomizedSearchCV(SVC(), space, n_iter=candidates, cv=folds, refit=False, n_jobs=jobs, random_state=0)
    search.fit(sparse.vstack([X, X_val]), np.concatenate([y, y_val]))


def optuna_search(split, candidates, jobs):
    def accuracy(trial):
        C, gamma = trial.suggest_float("C", 0.1, 1000, log=True), trial.suggest_float("gamma", 0.01, 10, log=True)
        return SVC(C=C, gamma=gamma).fit(*split[:2]).score(*split[2:])

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(accuracy, candidates, n_jobs=jobs)


def speed(name, sample, jobs):
    split, (X_test, _) = features(name)
    AntColonySVC(2 * jobs, 1, n_jobs=jobs).fit(*split)  # nobody's time includes starting workers
    model = AntColonySVC(n_jobs=jobs, random_state=0)
    ours = harness.best_seconds(lambda: model.fit(*split), repeats=2)
    svc = SVC(C=model.summary_["C"], gamma=model.summary_["gamma"]).fit(*split[:2])
    row = {"dataset": name, "ours s": ours}
    for peer, search in {"RandomizedSearchCV": randomized_search, "Optuna": optuna_search}.items():
        search([part[:50] for part in split], 4 * jobs, jobs)
        seconds = harness.best_seconds(lambda search=search: search(split, sample, jobs), repeats=1)
        row |= {f"{peer} s": seconds * EVALUATIONS / sample, f"{peer} / ours": seconds * EVALUATIONS / sample / ours}
    return row | {"agreement with SVC": np.mean(model.predict(X_test) == svc.predict(X_test))}


def timed_fit(model, *split):
    start = time.perf_counter()
    with threadpool_limits(1):
        return model.fit(*split), time.perf_counter() - start


def beside_linear(name, n_rows, iterations):
    split, test = features(name, n_rows)
    ours, seconds = timed_fit(AntColonySVC(iterations=iterations, random_state=0), *split)
    row = {"dataset": name, "training rows": len(split[1]), "route": ours.summary_["route"]}
    row |= {"ours": ours.score(*test), "ours s": seconds, "peak MB": harness.peak_megabytes()}
    linear, seconds = timed_fit(TunedLinearSVC(random_state=0), *split)
    row |= {"linear": linear.score(*test), "linear s": seconds}
    return row | {"points ahead": 100 * (row["ours"] - row["linear"])}


def beside_exact(name, n_rows, iterations):
    """Both routes on the same rows. The exact one searches on all of them, and the other on a quarter."""
    split, test = features(name, n_rows)
    n_train, rows = len(split[1]), []
    for label, exact, approximate, data in [
        (
            "colony",
            AntColonySVC(iterations=iterations, max_exact_rows=n_train, random_state=0),
            AntColonySVC(iterations=iterations, max_exact_rows=n_train // 4, random_state=0),
            split,
        ),
        ("untuned", KernelSVC(max_exact_rows=n_train), KernelSVC(max_exact_rows=1, random_state=0), split[:2]),
    ]:
        row = {"model": label, "training rows": n_train}
        for route, model in {"exact": exact, "approximate": approximate}.items():
            row[f"{route} s"] = timed_fit(model, *data)[1]
            row[route] = model.score(*test)
        rows.append(row | {"agreement": np.mean(exact.predict(test[0]) == approximate.predict(test[0]))})
    return rows


def scale(smoke):
    n_rows, iterations = (5500, 1) if smoke else (None, 10)
    name = "amazon-large-electronics"
    harness.report(f"Both routes on {name}, one thread", beside_exact(name, 1000 if smoke else 10_000, iterations))
    harness.report(
        "Test accuracy beside a linear SVM, one thread. The peak includes loading and TF-IDF",
        [harness.in_fresh_process(beside_linear, name if smoke else "amazon-large-pooled", n_rows, iterations)],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true", help="a reduced size, to check that it runs")
    parser.add_argument("--scale", action="store_true", help="needs amazon-large")
    parser.add_argument("--jobs", type=int, default=joblib.cpu_count(), help="cores for ours and for each peer")
    options = parser.parse_args()
    if options.scale:
        return scale(options.smoke)
    real = is_present("amazon") and not options.smoke
    names = [f"amazon-{domain}" for domain in DOMAINS] if real else ["demo-english"]
    sample = options.jobs * (1 if options.smoke else 5)
    harness.report(
        f"A search of {EVALUATIONS} evaluations on {options.jobs} cores. Each peer's time is scaled from {sample} "
        "candidates and has no final fit. Ours is the whole fit",
        [speed(name, sample, options.jobs) for name in names],
    )


if __name__ == "__main__":
    main()
