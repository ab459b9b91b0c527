"""One training loop for every Keras net. It steps with torch, which spares Keras's cost per batch."""

import os
import random
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal

import keras
import numpy as np
import pandas as pd
import torch

from evosent.devices import has_bfloat16, place_nets
from evosent.progress import progress
from evosent.tasks import task_threads

if keras.backend.backend() != "torch":
    raise ImportError("evosent needs Keras on torch. Set KERAS_BACKEND=torch before importing Keras.")

Batches = Callable[[], Iterable[tuple[Any, torch.Tensor]]]
"""Gives one pass over some rows as (inputs, class codes)."""

# As torch and the libraries under it put it: on Linux and macOS, on Windows, and on CUDA and MPS.
_OUT_OF_MEMORY = re.compile(
    "can't allocate memory|bad.alloc|not enough memory|out of memory|ALLOC(ATION)?_FAILED|Invalid buffer size"
)


@contextmanager
def torch_session(seed: int | None = None) -> Iterator[None]:
    """Place and seed the nets, keep to the task's threads and flush denormals. Seeds and threads are then restored."""
    place_nets()
    # Torch keeps code and buffers for every convolution shape that it has met, and a search meets thousands.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "256")
    threads, states = torch.get_num_threads(), (random.getstate(), np.random.get_state(), torch.get_rng_state())  # noqa: NPY002
    torch.set_num_threads(task_threads.get() or threads)
    torch.set_flush_denormal(True)
    if seed is not None:
        keras.utils.set_random_seed(seed)
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or _OUT_OF_MEMORY.search(str(error)):
            raise MemoryError(str(error)) from error
        raise
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
        random.setstate(states[0])
        np.random.set_state(states[1])  # noqa: NPY002
        torch.set_rng_state(states[2])


def tensor(values: Any) -> torch.Tensor:
    """`values` on the device where Keras keeps its weights."""
    return keras.ops.convert_to_tensor(values)


def mixed_precision() -> torch.autocast:
    device = tensor([0]).device.type
    return torch.autocast("cuda" if device == "cuda" else "cpu", torch.bfloat16, enabled=has_bfloat16(device))


def trainable(net: keras.Model) -> list[torch.Tensor]:
    return [weight.value for weight in net.trainable_weights]


def train(
    net: keras.Model,
    logits: Callable[[Any, bool], torch.Tensor],
    optimizer: Any,
    training: Batches,
    validation: Batches | None,
    *,
    epochs: int,
    rescored: Batches | None = None,
    keep: Literal["last", "loss", "accuracy"] = "last",
    patience: int | None = None,
    schedule: Any = None,
    loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor] = torch.nn.functional.cross_entropy,
) -> pd.DataFrame:
    """Fit `net`, whose `logits(inputs, training)` has a column per class, and return a row per epoch.

    `keep` names the epoch whose weights the net ends with: the last, or the best by validation loss or accuracy.
    Training stops after `patience` epochs without a better one (by loss, unless `keep` is accuracy).
    An epoch's `loss` and `accuracy` are means over its steps, or else those of the net that it left, on `rescored`.
    """

    def one_pass(batches: Batches, learning: bool) -> tuple[float, float]:
        total_loss, correct, n_rows = 0.0, 0, 0
        for inputs, codes in batches():
            with torch.set_grad_enabled(learning):
                scores = logits(inputs, learning)
                batch_loss = loss(scores, codes)
            if learning:
                optimizer.zero_grad()
                batch_loss.backward()
                optimizer.step()
                if schedule:
                    schedule.step()
            total_loss += batch_loss.item() * len(codes)
            correct += int((scores.argmax(1) == codes).sum())
            n_rows += len(codes)
            if not np.isfinite(total_loss):
                raise FloatingPointError("The loss is no longer finite: training diverged.")
        return total_loss / n_rows, correct / n_rows

    rows, start = [], time.perf_counter()
    best_merit, best_epoch, best_weights = -np.inf, 0, None
    for epoch in progress(range(1, epochs + 1), "epochs", epochs):
        row: dict[str, float] = {"epoch": epoch}
        row["loss"], row["accuracy"] = one_pass(training, learning=True)
        if rescored:
            row["loss"], row["accuracy"] = one_pass(rescored, learning=False)
        if validation:
            row["validation_loss"], row["validation_accuracy"] = one_pass(validation, learning=False)
            merit = row["validation_accuracy"] if keep == "accuracy" else -row["validation_loss"]
            if merit > best_merit:
                best_merit, best_epoch = merit, epoch
                best_weights = None if keep == "last" else [weight.value.detach().clone() for weight in net.weights]
        rows.append(row | {"seconds": time.perf_counter() - start})
        if validation and patience and epoch - best_epoch >= patience:
            break
    optimizer.zero_grad()
    if best_weights:
        net.set_weights(best_weights)
    history = pd.DataFrame(rows)
    return history.assign(kept=history["epoch"] == (best_epoch if best_weights else len(rows)))
