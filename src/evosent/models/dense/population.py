"""Score a whole population of dense nets, leaving each child as soon as it cannot become a parent.

A chromosome holds each layer's kernel and then its bias, in Keras's order. Read as one matrix, a layer therefore has
the bias as its last row, and a constant 1 among its inputs adds it within the product.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from scipy.special import expit

CHILDREN_AT_ONCE = 6  # with their activations, about the size of a core's cache


def layers(chromosomes: np.ndarray, widths: Sequence[int]) -> list[np.ndarray]:
    """Views of shape (..., inputs + 1, outputs), one for each layer."""
    shapes = [(n_in + 1, n_out) for n_in, n_out in pairwise(widths)]
    ends = np.cumsum([rows * columns for rows, columns in shapes])
    parts = np.split(chromosomes, ends[:-1], axis=-1)
    return [part.reshape(*chromosomes.shape[:-1], *shape) for part, shape in zip(parts, shapes, strict=True)]


def count_weights(widths: Sequence[int]) -> int:
    return sum((n_in + 1) * n_out for n_in, n_out in pairwise(widths))


def logits(chromosome: np.ndarray, widths: Sequence[int], activation: str, X: np.ndarray) -> np.ndarray:
    """One net's output before the sigmoid, computed plainly."""
    *hidden, output = layers(chromosome, widths)
    for layer in hidden:
        X = X @ layer[:-1] + layer[-1]
        X = np.maximum(X, 0) if activation == "relu" else expit(X)
    return (X @ output[:-1] + output[-1])[:, 0]


def mistakes(outputs: np.ndarray, positive: np.ndarray) -> np.ndarray:
    return (outputs > 0) != positive


def log_loss(outputs: np.ndarray, positive: np.ndarray) -> np.ndarray:
    return np.maximum(np.where(positive, -outputs, outputs), 0) + np.log1p(np.exp(-np.abs(outputs)))


class PopulationScorer:
    """Sums `row_cost` over the training rows for many nets, a block of rows at a time.

    Costs only grow, so a child is dropped once it reaches the bound, and the survivors' costs are exact. To get there
    early, each block holds one class, a child's next block is from the class that costs it more, and within a class
    the rows that the best parent finds hardest come first.
    """

    def __init__(
        self, X: np.ndarray, codes: np.ndarray, widths: Sequence[int], activation: str, row_cost: Callable
    ) -> None:
        self.X, self.codes, self.widths, self.activation, self.row_cost = X, codes, widths, activation, row_cost
        self.block_size = int(np.clip(len(X) // 400 * 32, 64, 384)) + 8  # rows of a power of two collide in the cache
        self.sort_rows(np.zeros(len(X)))

    def sort_rows(self, outputs: np.ndarray) -> None:
        """Put first the rows on which a net with these `outputs` is most wrong."""
        order = np.argsort(np.where(self.codes == 1, outputs, -outputs), kind="stable")
        by_class = [order[self.codes[order] == code] for code in (0, 1)]
        padded = [np.pad(rows, (0, -len(rows) % self.block_size), constant_values=-1) for rows in by_class]
        rows = np.concatenate(padded).reshape(-1, self.block_size)
        self.is_row = rows >= 0
        self.blocks = np.ones((len(rows), self.X.shape[1] + 1, self.block_size), np.float32)
        self.blocks[:, :-1] = self.X[rows].transpose(0, 2, 1)
        self.class_ends = np.array([len(padded[0]) // self.block_size, len(rows)])

    def costs(self, children: np.ndarray, bound: float = np.inf) -> tuple[np.ndarray, int]:
        """Each child's cost, or infinity if that is `bound` or more, and the number of rows that were scored."""
        costs, rows_scored = np.zeros(len(children)), 0
        next_block = np.tile([0, self.class_ends[0]], (len(children), 1))
        # The cost of a child's latest block of each class. An untried class is expected to be half wrong.
        latest = np.full((len(children), 2), self.block_size / 2)
        buffers = [np.ones((CHILDREN_AT_ONCE, width + 1, self.block_size), np.float32) for width in self.widths[1:]]
        zeros = np.zeros(max(buffer.size for buffer in buffers), np.float32)
        nets = [layer.transpose(0, 2, 1) for layer in layers(children, self.widths)]
        alive = np.arange(len(children))
        for _ in self.blocks:
            classes = latest[alive].argmax(axis=1)
            blocks = next_block[alive, classes]
            outputs = np.empty((len(alive), self.block_size), np.float32)
            for start in range(0, len(alive), CHILDREN_AT_ONCE):
                group = slice(start, start + CHILDREN_AT_ONCE)
                outputs[group] = self._forward(nets, alive[group], self.blocks[blocks[group]], buffers, zeros)
            cost = (self.row_cost(outputs, classes[:, None] == 1) * self.is_row[blocks]).sum(axis=1, dtype=float)
            costs[alive] += cost
            rows_scored += outputs.size
            next_block[alive, classes] += 1
            latest[alive, classes] = np.where(blocks + 1 < self.class_ends[classes], cost, -1)
            alive = alive[costs[alive] < bound]
            if not len(alive):
                break
        return np.where(costs < bound, costs, np.inf), rows_scored

    def _forward(
        self,
        nets: list[np.ndarray],
        group: np.ndarray,
        signal: np.ndarray,
        buffers: list[np.ndarray],
        zeros: np.ndarray,
    ) -> np.ndarray:
        adjacent = group[-1] - group[0] == len(group) - 1
        members = slice(group[0], group[-1] + 1) if adjacent else group  # a slice copies no weights
        for layer, buffer in zip(nets, buffers, strict=True):
            units = np.matmul(layer[members], signal, out=buffer[: len(group), :-1])
            signal = buffer[: len(group)]
            if layer is nets[-1]:
                break
            if self.activation == "relu":  # against an array, NumPy's maximum is vectorised
                np.maximum(signal, zeros[: signal.size].reshape(signal.shape), out=signal)
            else:
                expit(units, out=units)
        return units[:, 0]
