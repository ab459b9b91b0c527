"""Score a whole population of dense nets, leaving each child as soon as it cannot become a parent.

A layer is one matrix with the bias as its last row, so a constant 1 among its inputs adds that within the product.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

CHILDREN_AT_ONCE = 6  # with their activations, about the size of a core's cache


class PopulationScorer:
    """Sums `row_cost` over the training rows for many nets, a block of rows at a time.

    Costs only grow, so a child is dropped once it reaches the bound, and the survivors' costs are exact. To get there
    early, each block holds one class, a child's next block is from the class that costs it more, and within a class
    the rows that the best parent finds hardest come first.
    """

    def __init__(self, X: np.ndarray, codes: np.ndarray, activation: str, row_cost: Callable) -> None:
        self.X, self.codes, self.activation, self.row_cost = X, codes, activation, row_cost
        self.block_size = int(np.clip(len(X) // 400 * 32, 64, 384)) + 8  # rows of a power of two collide in the cache
        self.put_hardest_first(np.zeros(len(X)))

    def put_hardest_first(self, ease: np.ndarray) -> None:
        order = np.argsort(ease, kind="stable")
        by_class = [order[self.codes[order] == code] for code in range(self.codes.max() + 1)]
        padded = [np.pad(rows, (0, -len(rows) % self.block_size), constant_values=-1) for rows in by_class]
        rows = np.concatenate(padded).reshape(-1, self.block_size)
        self.is_row = rows >= 0
        self.blocks = np.ones((len(rows), self.X.shape[1] + 1, self.block_size), np.float32)
        self.blocks[:, :-1] = self.X[rows].transpose(0, 2, 1)
        self.class_ends = np.cumsum([len(rows) // self.block_size for rows in padded])

    def costs(self, layers: list[np.ndarray], bound: float = np.inf) -> tuple[np.ndarray, int]:
        """Each child's cost, or infinity if that is `bound` or more, and the number of rows that were scored.

        Each of `layers` is (child, inputs + 1, outputs).
        """
        n_children, widths = len(layers[0]), [layer.shape[2] for layer in layers]
        costs, rows_scored = np.zeros(n_children), 0
        next_block = np.tile([0, *self.class_ends[:-1]], (n_children, 1))
        # The cost of a child's latest block of each class. An untried class is expected to be half wrong.
        latest = np.full(next_block.shape, self.block_size / 2)
        buffers = [np.ones((CHILDREN_AT_ONCE, width + 1, self.block_size), np.float32) for width in widths]
        zeros = np.zeros(max(buffer.size for buffer in buffers), np.float32)
        nets = [layer.transpose(0, 2, 1) for layer in layers]
        alive = np.arange(n_children)
        for _ in self.blocks:
            classes = latest[alive].argmax(axis=1)
            blocks = next_block[alive, classes]
            outputs = np.empty((len(alive), widths[-1], self.block_size), np.float32)
            for start in range(0, len(alive), CHILDREN_AT_ONCE):
                group = slice(start, start + CHILDREN_AT_ONCE)
                outputs[group] = self._forward(nets, alive[group], self.blocks[blocks[group]], buffers, zeros)
            cost = (self.row_cost(outputs, classes[:, None]) * self.is_row[blocks]).sum(axis=1, dtype=float)
            costs[alive] += cost
            rows_scored += len(alive) * self.block_size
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
        return units
