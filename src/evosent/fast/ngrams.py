"""Counts of n-grams, found by arithmetic on token numbers rather than by joining strings."""

import numpy as np
import pandas as pd
from scipy import sparse

from evosent.text.tokens import UNKNOWN, Tokens, owners, tally


class Ngrams:
    """The n-grams of some tokens. An n-gram's key packs the number of its first n - 1 tokens with its last token."""

    def __init__(self, shortest: int, longest: int, min_df: int = 1) -> None:
        self.shortest, self.longest, self.min_df = shortest, longest, min_df
        self.keys: list[np.ndarray] = []

    def count(self, tokens: Tokens, learn: bool = False) -> sparse.csr_matrix:
        """A row for each text and a column for each n-gram learnt: those in `min_df` texts or more."""
        rows, blocks = owners(tokens.lengths), []
        starts = np.flatnonzero(tokens.ids != UNKNOWN).astype(np.int32)
        numbers = np.zeros(len(starts), dtype=np.int32)
        for size in range(1, self.longest + 1):
            keys = numbers.astype(np.int64) << 32
            keys |= tokens.ids[starts + (size - 1)]
            if learn:
                self.keys[size - 1 :] = [self._common(keys, rows[starts])]
            numbers = pd.Index(self.keys[size - 1]).get_indexer(keys).astype(np.int32)
            del keys
            starts, numbers = starts[numbers >= 0], numbers[numbers >= 0]
            if size >= self.shortest:
                blocks.append(tally(rows[starts], numbers, (len(tokens.lengths), len(self.keys[size - 1]))))
            has_next = np.append(rows, -1)[starts + size] == rows[starts]
            starts, numbers = starts[has_next], numbers[has_next]
        return sparse.hstack(blocks, format="csr")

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
