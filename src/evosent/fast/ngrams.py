"""Counts of n-grams, found by arithmetic on token numbers rather than by joining strings."""

import numpy as np
import pandas as pd
from scipy import sparse

from evosent.text.derived import derived
from evosent.text.tokens import UNKNOWN, Tokens, owners, tally


class Ngrams:
    """The n-grams of some tokens. An n-gram's key packs the number of its first n - 1 tokens with its last token."""

    def __init__(self, shortest: int, longest: int, min_df: int = 1) -> None:
        self.shortest, self.longest, self.min_df = shortest, longest, min_df
        self.keys: list[np.ndarray] = []

    def __len__(self) -> int:
        return sum(map(len, self.keys[self.shortest - 1 :]))

    def count(self, tokens: Tokens, learn: bool = False) -> sparse.csr_matrix:
        """A row for each text and a column for each n-gram learnt: those in `min_df` texts or more."""
        return self.find(tokens, learn).counts(len(self))

    def find(self, tokens: Tokens, learn: bool = False) -> Tokens:
        """Each text's n-grams, as their columns."""
        if learn:
            self.keys = []
            del self._indexes
        indexes, first_column = self._indexes, 0
        ids = np.insert(tokens.ids, np.cumsum(tokens.lengths), UNKNOWN)  # so no n-gram runs into the next text
        rows = owners(tokens.lengths + 1)
        columns = np.full((len(ids), self.longest + 1 - self.shortest), UNKNOWN, dtype=np.int32)
        starts, numbers = np.arange(len(ids), dtype=np.int32), np.zeros(len(ids), dtype=np.int32)
        for size in range(1, self.longest + 1):
            keys = numbers.astype(np.int64) << 32
            keys |= ids[starts + (size - 1)]  # UNKNOWN has every bit set, so it makes the whole key UNKNOWN
            if learn:
                self.keys.append(self._common(keys[keys != UNKNOWN], rows[starts[keys != UNKNOWN]]))
                indexes.append(pd.Index(self.keys[-1], copy=False))
            numbers = indexes[size - 1].get_indexer(keys).astype(np.int32)
            found = np.flatnonzero(numbers >= 0)
            starts, numbers = starts[found], numbers[found]
            if size >= self.shortest:
                columns[starts, size - self.shortest] = first_column + numbers
                first_column += len(self.keys[size - 1])
        return Tokens(columns.ravel(), (tokens.lengths + 1) * columns.shape[1]).where(columns.ravel() != UNKNOWN)

    @derived
    def _indexes(self) -> list[pd.Index]:
        return [pd.Index(keys, copy=False) for keys in self.keys]

    def _common(self, keys: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if self.min_df == 1 or not len(keys):
            return pd.unique(keys)
        numbers, distinct = pd.factorize(keys)
        return distinct[tally(rows, numbers, (rows[-1] + 1, len(distinct))).getnnz(axis=0) >= self.min_df]

    def spell(self, words: list[str]) -> list[str]:
        """The columns' names, given the word that each token number stands for."""
        names, prefixes = [], [""]
        for size, keys in enumerate(self.keys, 1):
            prefixes = [f"{prefixes[key >> 32]} {words[key & 0xFFFFFFFF]}".lstrip() for key in keys.tolist()]
            names += prefixes if size >= self.shortest else []
        return names
