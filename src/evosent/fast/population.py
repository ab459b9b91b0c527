"""Score a whole population of dense nets, leaving each child as soon as it cannot become a parent.

A layer is one matrix with the bias as its last row, so a constant 1 among its inputs adds that within the product.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

SMALLEST_BLOCK, LARGEST_BLOCK = 48, 640  # rows that one child is scored on at a time
ROWS_AT_ONCE = 4000  # over several children: fewer would fit the cache better, but threads would queue for the GIL
MOST_PROBES = 128
# These only shape the guess, so they change the speed and no cost.
REACH, PARENT_WEIGHT, RIDGE, DOUBT = 4, 0.1, 0.001, 0.2
TINY = 1e-30


class PopulationScorer:
    """Sums `row_cost` over the training rows for many nets, a block of rows at a time.

    Costs only grow, so a child is dropped once it reaches the bound, and the survivors' costs are exact. To get there
    early, every child is first scored on a few rows, the probes. Its outputs there give a guess at its outputs on all
    the others, which it then takes in its own order, the likeliest mistakes first. Equal rows are scored once.
    """

    def __init__(self, X: np.ndarray, codes: np.ndarray, activation: str, row_cost: Callable, leads: Callable) -> None:
        self.activation, self.row_cost, self.leads = activation, row_cost, leads
        _, distinct, copies = np.unique(np.column_stack([codes, X]), axis=0, return_index=True, return_counts=True)
        self.n_probes = min(int(np.sqrt(len(distinct))), MOST_PROBES)
        is_probe = np.isin(np.arange(len(distinct)), np.linspace(0, len(distinct) - 1, self.n_probes, dtype=int))
        probes_first = np.argsort(~is_probe, kind="stable")
        self.rows, self.copies = distinct[probes_first], copies[probes_first].astype(np.float32)
        self.inputs = np.column_stack([X[self.rows], np.ones(len(distinct), np.float32)])
        self.codes = codes[self.rows]
        distances = cdist(self.inputs[: self.n_probes], self.inputs).astype(np.float32)
        self.nearness = np.exp(-distances / (REACH * distances.mean() + TINY))
        self.expect_children_of(np.zeros((1, len(X))))

    def expect_children_of(self, parent_outputs: np.ndarray) -> None:
        """Fit the guess, a kernel regression: a child's outputs are alike on near rows, and follow its parent's."""
        parent = parent_outputs[:, self.rows].astype(np.float32)
        parent /= np.abs(parent).mean() + TINY
        kernel = self.nearness + PARENT_WEIGHT * parent[:, : self.n_probes].T @ parent
        among_probes, to_others = np.hsplit(kernel, [self.n_probes])
        inverse = np.linalg.inv(among_probes + RIDGE * np.diag(among_probes.diagonal().astype(float) + 1))
        self.probes_to_others = inverse.astype(np.float32) @ to_others

    def shares(self, children: np.ndarray) -> list[np.ndarray]:
        """Work for threads. Rounding can depend on who is scored together, so this ignores the number of threads."""
        children_a_share = 50 if len(self.rows) < 5000 else 25
        return np.array_split(children, -(-len(children) // children_a_share))

    def costs(self, layers: list[np.ndarray], bound: float = np.inf) -> tuple[np.ndarray, int]:
        """Each child's cost, or infinity if that is `bound` or more, and the number of rows that were scored.

        Each of `layers` is (child, inputs + 1, outputs).
        """
        alive = np.arange(len(layers[0]))
        probes = np.tile(np.arange(self.n_probes), (len(alive), 1))
        outputs = self._outputs(layers, alive, probes)
        costs, rows_scored = self._summed_cost(outputs, probes), probes.size
        order, done, cost_a_row = self._likeliest_mistakes_first(outputs), 0, costs.mean() / self.n_probes
        while len(alive := np.flatnonzero(costs < bound)) and done < order.shape[1]:
            rows_needed = (bound - costs[alive].mean()) / max(cost_a_row, 1)  # a mistake costs 1, a log-loss any amount
            size = int(min(max(rows_needed, done / 5, SMALLEST_BLOCK), LARGEST_BLOCK)) // 8 * 8  # whole SIMD vectors
            rows = order[alive, done : done + size]
            cost = self._summed_cost(self._outputs(layers, alive, rows), rows)
            costs[alive] += cost
            done, rows_scored, cost_a_row = done + size, rows_scored + rows.size, cost.mean() / size
        return np.where(costs < bound, costs, np.inf), rows_scored

    def _summed_cost(self, outputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return (self.row_cost(outputs, self.codes[rows]) * self.copies[rows]).sum(axis=1, dtype=float)

    def _likeliest_mistakes_first(self, probe_outputs: np.ndarray) -> np.ndarray:
        """For each child, the rows other than the probes."""
        guesses = probe_outputs.reshape(-1, self.n_probes) @ self.probes_to_others
        leads = self.leads(guesses.reshape(*probe_outputs.shape[:2], -1), self.codes[self.n_probes :])
        doubt = DOUBT * probe_outputs.std(axis=(1, 2))[:, None] + TINY
        urgency = (1 - leads / (np.abs(leads) + doubt)) * self.copies[self.n_probes :]
        # Positive floats sort as their bits do. With the row in the lowest bits, a sort replaces a slower argsort.
        keys, row_bits = urgency.view(np.int32), 2 ** len(self.rows).bit_length() - 1
        keys &= ~row_bits
        keys |= np.arange(self.n_probes, len(self.rows), dtype=np.int32)
        keys.sort()
        return (keys & row_bits)[:, ::-1]

    def _outputs(self, layers: list[np.ndarray], children: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Each of `children` on its own `rows`, as (child, output, row)."""
        *hidden, last = [layer.transpose(0, 2, 1) for layer in layers]
        n_rows = rows.shape[1]
        at_once = min(ROWS_AT_ONCE // n_rows, len(children))
        buffers = [np.empty((at_once, layer.shape[1] + 1, n_rows), np.float32) for layer in hidden]
        for buffer in buffers:
            buffer[:, -1] = 1
        zeros = np.zeros((max(layer.shape[2] for layer in layers) + 1, n_rows), np.float32)
        outputs = np.empty((len(children), last.shape[1], n_rows), np.float32)
        for start in range(0, len(children), at_once):
            group = slice(start, start + at_once)
            signal = self.inputs.take(rows[group], axis=0).transpose(0, 2, 1)
            span = slice(children[start], children[group][-1] + 1)  # unlike a list of children, it copies no weights
            members = span if span.stop - span.start == len(signal) else children[group]
            for layer, buffer in zip(hidden, buffers, strict=True):
                units = np.matmul(layer[members], signal, out=buffer[: len(signal), :-1])
                signal = buffer[: len(signal)]
                if self.activation == "relu":  # against an array, NumPy's maximum is vectorised
                    np.maximum(signal, zeros[: signal.shape[1]], out=signal)
                else:
                    expit(units, out=units)
            np.matmul(last[members], signal, out=outputs[group])
        return outputs
