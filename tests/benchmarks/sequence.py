"""Our sequence nets against stock Keras on LABR, and our n-gram counts and KNN against scikit-learn."""

import argparse
import time
from importlib.util import find_spec

import harness
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split

from evosent.data import text_datasets
from evosent.models import SimilarityKNN, WordTfidf
from evosent.models.cnn_lstm import FIRST_WORD, SequenceClassifier
from evosent.models.ngrams import WordCharNgrams
from evosent.text.cleansing import any_language_cleanser

CUT, BATCH = 200, 64


def stock_net(architecture, n_ids):
    import keras
    from keras import layers

    stack = {
        "cnn": [layers.Conv1D(64, 3, padding="same", activation="relu"), layers.GlobalMaxPooling1D()],
        "lstm": [layers.LSTM(300)],
        "cnn-lstm": [layers.Conv1D(64, 3, padding="same", activation="relu"), layers.MaxPooling1D(2), layers.LSTM(300)],
    }[architecture]
    net = keras.Sequential([layers.Embedding(n_ids, 32), *stack, layers.Dropout(0.7), layers.Dense(2, "softmax")])
    net.compile("rmsprop", "sparse_categorical_crossentropy", metrics=["accuracy"])
    return net


def stock_seconds_per_batch(architectures, n_ids, ids, y):
    """For each architecture, the quickest batch after the one that compiles."""
    import keras

    def seconds(architecture):
        ends = []
        clock = keras.callbacks.LambdaCallback(
            on_train_batch_end=lambda batch, logs: ends.append((float(logs["loss"]), time.perf_counter())[1])
        )
        stock_net(architecture, n_ids).fit(ids, y, batch_size=BATCH, verbose=0, callbacks=[clock])
        return np.diff(ends).min()

    return {architecture: seconds(architecture) for architecture in architectures}


def stock_accuracy(architecture, n_ids, training, validation, epochs, seed):
    import keras

    keras.utils.set_random_seed(seed)
    fit = stock_net(architecture, n_ids).fit(*training, BATCH, epochs, verbose=0, validation_data=validation)
    return max(fit.history["val_accuracy"])


def padded_in_front(tokens, length):
    """Keras's own way, which suits a net without a mask: zeros first, and the end of a long text."""
    rows = np.zeros((len(tokens.lengths), length), dtype="int32")
    for row, ids in zip(rows, np.split(tokens.ids, np.cumsum(tokens.lengths)[:-1]), strict=True):
        row[-len(ids) :] = ids[-length:]
    return rows


def nets(X, y, smoke):
    X, _, y, _ = train_test_split(X, y, test_size=0.25, stratify=y, random_state=0)
    architectures, model = ["cnn-lstm"] if smoke else ["cnn", "lstm", "cnn-lstm"], SequenceClassifier()
    tokens, n_batches = model.encode(X, learn=True), len(X) / BATCH
    n_ids = FIRST_WORD + len(model.vocabulary_)
    cut, longest = padded_in_front(tokens, CUT), padded_in_front(tokens, tokens.lengths.max())

    def stock(backend, architectures, ids, batches):
        sample = ids[: batches * BATCH], y[: batches * BATCH]
        return harness.in_fresh_process(stock_seconds_per_batch, architectures, n_ids, *sample, KERAS_BACKEND=backend)

    batches = {"torch": 2} if smoke else {"torch": 3}
    batches |= {name: 2 if smoke else 8 for name in ("tensorflow", "jax") if find_spec(name)}
    at_cut = {backend: stock(backend, architectures, cut, n) for backend, n in batches.items()}
    harness.report(f"Stock Keras at {CUT} words, seconds a batch", [{"backend": b} | s for b, s in at_cut.items()])
    fastest = {name: min(at_cut, key=lambda backend: at_cut[backend][name]) for name in architectures}
    at_longest, rows = {}, []
    for backend in set(fastest.values()):
        at_longest |= stock(backend, [name for name in fastest if fastest[name] == backend], longest, 2)
    for name, backend in fastest.items():
        ours = SequenceClassifier(name, 2, random_state=0).fit(X, y).history_["seconds"].diff().iloc[-1]
        stocks = {"longest": n_batches * at_longest[name], "cut": n_batches * at_cut[backend][name]}
        ratios = {f"{padding} / ours": seconds / ours for padding, seconds in stocks.items()}
        rows.append({"net": name, "ours": ours, "stock on": backend} | stocks | ratios)
    harness.report(f"Seconds an epoch of {len(X)} reviews, the longest of {longest.shape[1]} words", rows)


def accuracies(data, architecture, epochs):
    """The best epoch's validation accuracy over five seeds. The stock net reads the last 200 words."""
    rows = []
    for seed in range(5):
        X, X_val, y, y_val = train_test_split(data.X, data.y, test_size=0.25, stratify=data.y, random_state=seed)
        model = SequenceClassifier(architecture, epochs, random_state=seed).fit(X, y, X_val, y_val)
        parts = [(padded_in_front(model.encode(texts), CUT), labels) for texts, labels in ((X, y), (X_val, y_val))]
        arguments = architecture, FIRST_WORD + len(model.vocabulary_), *parts, epochs, seed
        stock = harness.in_fresh_process(stock_accuracy, *arguments, KERAS_BACKEND="tensorflow")
        rows.append({"seed": seed, "ours": model.history_["validation_accuracy"].max(), "stock": stock})
    means = {"seed": "mean"} | {name: np.mean([row[name] for row in rows]) for name in ("ours", "stock")}
    harness.report(f"Accuracy of the {architecture} on {data.name}, within {epochs} epochs", [*rows, means])


def counting(X):
    words = TfidfVectorizer(tokenizer=any_language_cleanser(), token_pattern=None, ngram_range=(1, 2))
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5))
    contests = {
        "words": (lambda: WordTfidf().fit_transform(X), lambda: words.fit_transform(X)),
        "words and characters": (
            lambda: WordCharNgrams(2, 5).count(X, learn=True),
            lambda: (words.fit_transform(X), characters.fit_transform(X)),
        ),
    }
    rows = []
    for name, actions in contests.items():
        ours, theirs = (harness.best_seconds(action, repeats=1) for action in actions)
        rows.append({"n-grams of": name, "ours": ours, "scikit-learn": theirs, "ratio": theirs / ours})
    harness.report(f"Seconds to vectorise {len(X)} reviews", rows)


def knn_cost(X, y, n_rows):
    features, rows = WordTfidf().fit_transform(X), np.arange(n_rows) % len(X)
    knn = SimilarityKNN(45).fit(features[rows], y[rows])
    seconds = harness.best_seconds(lambda: knn.predict(features[:1000]), repeats=1)
    return {"training rows": n_rows, "seconds per 1,000 texts": seconds, "peak MB": harness.peak_megabytes()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true", help="only check that it runs, on the demo reviews")
    parser.add_argument("--accuracy", nargs=3, metavar=("DATASET", "NET", "EPOCHS"), help="compare over five seeds")
    arguments = parser.parse_args()
    if arguments.accuracy:
        name, architecture, epochs = arguments.accuracy
        accuracies(text_datasets(name)[0], architecture, int(epochs))
    else:
        data = text_datasets("demo-arabic" if arguments.smoke else "labr-5class")[0]
        # First, since a new process starts with its parent's peak memory.
        harness.report(
            "KNN", [harness.in_fresh_process(knn_cost, data.X, data.y, 2000 if arguments.smoke else 100_000)]
        )
        counting(data.X)
        nets(data.X, data.y, arguments.smoke)
