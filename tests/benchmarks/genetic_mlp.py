"""A generation of the weight GA beside PyGAD and beside plain evaluations of the population, and the features' cost.

The rows are restaurant reviews, which the GA-DNN study does not use. Larger sizes draw on more Arabic sets.
With `--jax`, that is the only peer.
"""

import sys
import time

import harness
import numpy as np
from sklearn.preprocessing import scale

from evosent import ArabicFeatures, GeneticMLPClassifier, load_texts

NET, POPULATION = GeneticMLPClassifier(3, 1).fit(np.eye(20), np.arange(20) % 2), 200


def balanced_rows(texts, n_rows):
    rows = texts.groupby("label").sample(n_rows // 2, random_state=0).sample(frac=1, random_state=0)
    return scale(ArabicFeatures().transform(rows["text"])).astype(np.float32), (rows["label"] == "positive").to_numpy()


def random_population():
    return np.random.default_rng(0).uniform(-1, 1, (POPULATION, len(NET.weights_))).astype(np.float32)


def ours(X, y, generations):
    """Seconds a generation over a whole fit: crossover, mutation, evaluation, selection and the first population."""
    model = GeneticMLPClassifier(generations=generations, random_state=0)
    seconds = harness.best_seconds(lambda: model.fit(X, y), repeats=1)
    return seconds / generations, model.history_["rows_scored"].mean()


def numpy_fitness(population, X, y):
    return [np.mean((NET._outputs(chromosome, X)[0] > 0) == y) for chromosome in population]


def numpy_loop(X, y):
    """The better of a loop with BLAS on all cores, and the population shared between threads."""
    from concurrent.futures import ThreadPoolExecutor

    import joblib
    from threadpoolctl import threadpool_limits

    population, cores = random_population(), joblib.cpu_count()
    plain = harness.best_seconds(lambda: numpy_fitness(population, X, y))
    with threadpool_limits(1), ThreadPoolExecutor(cores) as pool:
        shares = np.array_split(population, cores)
        threaded = harness.best_seconds(lambda: list(pool.map(lambda share: numpy_fitness(share, X, y), shares)))
    return min(plain, threaded)


def jitted_jax(X, y):
    """The better of mapping and vectorising over the population, with compilation left out."""
    import jax

    def fitness(net):
        signal = X
        for layer in net[:-1]:
            signal = jax.nn.relu(signal @ layer[:-1] + layer[-1])
        return jax.numpy.mean(((signal @ net[-1][:-1] + net[-1][-1])[:, 0] > 0) == y)

    nets = jax.device_put(NET._layers(random_population()))
    forms = [jax.jit(jax.vmap(fitness)), jax.jit(lambda nets: jax.lax.map(fitness, nets))]
    return min(harness.best_seconds(lambda form=form: form(nets).block_until_ready(), repeats=4) for form in forms)


def pygad_generation(X, y):
    import pygad

    ends = []
    pygad.GA(
        num_generations=3,
        initial_population=random_population(),
        gene_type=np.float32,
        num_parents_mating=2,
        keep_elitism=2,
        fitness_func=lambda _, population, __: numpy_fitness(population, X, y),
        fitness_batch_size=POPULATION,
        crossover_type="single_point",
        mutation_percent_genes=20,
        mutation_by_replacement=True,
        on_generation=lambda _: ends.append(time.perf_counter()),
        suppress_warnings=True,
    ).run()
    return min(np.diff(ends))


def memory_growth(X, y):
    before = harness.peak_megabytes()
    GeneticMLPClassifier(generations=3).fit(X, y)
    return harness.peak_megabytes() - before


if __name__ == "__main__":
    smoke = "--smoke" in sys.argv
    restaurants = load_texts("restaurants")
    sizes = {1600: (restaurants, 400), 16000: (load_texts(["restaurants", "products", "labr-5class"]), 100)}
    rows = []
    for n_rows, (texts, generations) in list(sizes.items())[: 1 if smoke else 2]:
        X, y = balanced_rows(texts, n_rows)
        seconds, share = ours(X, y, 60 if smoke else generations)
        rows.append(
            {
                "rows": n_rows,
                "contender": "evosent, whole generation",
                "seconds": seconds,
                "share of rows scored": share,
            }
        )
        rows[-1]["extra MB"] = harness.in_fresh_process(memory_growth, X, y)
        peers = {
            "NumPy, evaluation only": numpy_loop,
            "JAX, evaluation only": jitted_jax,
            "PyGAD, whole generation": pygad_generation,
        }
        for name, peer in list(peers.items())[: 2 if smoke else 3]:
            if "--jax" in sys.argv and peer is not jitted_jax:
                continue
            theirs = harness.in_fresh_process(peer, X, y)
            rows.append({"rows": n_rows, "contender": name, "seconds": theirs, "times ours": theirs / seconds})
    harness.report("Weight GA: 200 nets of 13,979 weights, 20% mutation", rows)

    words = " ".join(restaurants["text"]).split()
    timings = [
        (n, harness.best_seconds(lambda n=n: ArabicFeatures().transform([" ".join(words[:n])])))
        for n in (3000, 30_000, 300_000)
    ]
    harness.report(
        "The features of one long review", [{"words": n, "seconds": t, "words a second": n / t} for n, t in timings]
    )
