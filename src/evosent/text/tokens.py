"""Texts as one flat array of word numbers, so that nothing is padded."""

from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from evosent.errors import InputError

UNKNOWN = -1


def positions(lengths: np.ndarray) -> np.ndarray:
    """Each token's place in its own text: lengths (2, 3) give 0 1 0 1 2."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def owners(lengths: np.ndarray) -> np.ndarray:
    """Each token's text: lengths (2, 3) give 0 0 1 1 1."""
    return np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)


def tally(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_matrix:
    """How often each (row, column) pair occurs."""
    return sparse.csr_matrix((np.ones(len(rows), dtype=np.float32), (rows, columns)), shape=shape)


@dataclass(frozen=True)
class Tokens:
    """Several texts end to end: `ids` has a row for each token, and `lengths` says where one text gives way."""

    ids: np.ndarray
    lengths: np.ndarray

    def take(self, rows: np.ndarray) -> "Tokens":
        starts, lengths = (np.cumsum(self.lengths) - self.lengths)[rows], self.lengths[rows]
        return Tokens(self.ids[np.repeat(starts, lengths) + positions(lengths)], lengths)

    def where(self, kept: np.ndarray) -> "Tokens":
        return Tokens(self.ids[kept], np.bincount(owners(self.lengths)[kept], minlength=len(self.lengths)))

    def never_empty(self, filler: int) -> "Tokens":
        """These texts, with one `filler` token in each that has none."""
        ids = np.insert(self.ids, np.cumsum(self.lengths)[self.lengths == 0], filler, axis=0)
        return Tokens(ids, np.maximum(self.lengths, 1))

    def counts(self, n_ids: int) -> sparse.csr_matrix:
        """How often each text holds each id."""
        return tally(owners(self.lengths), self.ids, (len(self.lengths), n_ids))

    def padded(self, length: int = 0) -> np.ndarray:
        """A row for each text, filled with zeros to the longest or to `length`, as a Keras model takes them."""
        shape = (len(self.lengths), self.lengths.max(initial=length), *self.ids.shape[1:])
        rows = np.zeros(shape, dtype=self.ids.dtype)
        rows[owners(self.lengths), positions(self.lengths)] = self.ids
        return rows


def tokenise(texts: Iterable[str], cleanser: Callable[[str], list[str]]) -> tuple[list[str], Tokens]:
    """The distinct words of `texts`, and the texts as positions among them.

    `cleanser` sees each distinct run of characters between spaces once, which is several times faster than whole texts.
    """
    words: dict[str, int] = {}

    @cache
    def numbered(piece: str) -> bytes:
        return array("i", [words.setdefault(word, len(words)) for word in cleanser(piece)]).tobytes()

    ids, ends = array("i"), [0]
    for text in texts:
        ids.frombytes(b"".join(map(numbered, text.split())))
        ends.append(len(ids))
    return list(words), Tokens(np.asarray(ids), np.diff(ends))


def require_words(words: list[str]) -> None:
    if not words:
        raise InputError(
            "No words are left in the training texts after cleansing. "
            "If they are not in Arabic, pass cleanser=any_language_cleanser()."
        )


class Vocabulary:
    """The words seen in training. They are kept as one string, which saves far faster than a dictionary."""

    def __init__(self, words: Iterable[str]) -> None:
        self.joined = "\n".join(words)

    @property
    def words(self) -> list[str]:
        return self.joined.split("\n") if self.joined else []

    def __len__(self) -> int:
        return len(self.words)

    def renumber(self, words: list[str], tokens: Tokens) -> Tokens:
        """`tokens`, which are positions in `words`, as positions in this vocabulary or else UNKNOWN."""
        known = {word: number for number, word in enumerate(self.words)}
        numbers = np.array([known.get(word, UNKNOWN) for word in words], dtype=np.int32)
        return Tokens(numbers[tokens.ids], tokens.lengths)
