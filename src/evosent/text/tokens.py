"""Texts as one flat array of word numbers, so that nothing is padded."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count, pairwise, repeat
from struct import Struct

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from evosent.errors import InputError
from evosent.text.derived import derived

UNKNOWN = -1


def positions(lengths: np.ndarray) -> np.ndarray:
    """Each token's place in its own text: lengths (2, 3) give 0 1 0 1 2."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def owners(lengths: np.ndarray) -> np.ndarray:
    """Each token's text: lengths (2, 3) give 0 0 1 1 1."""
    return np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)


def tally(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_matrix:
    """How often each (row, column) pair occurs."""
    # One sort of all the pairs is several times faster than SciPy's sort of each row.
    pairs = rows.astype(np.int64) << 32
    pairs |= columns
    pairs.sort()
    is_first = np.ones(len(pairs), dtype=bool)
    is_first[1:] = pairs[1:] != pairs[:-1]
    firsts = np.flatnonzero(is_first)
    pairs, counts = pairs[firsts], np.diff(firsts, append=len(pairs)).astype(np.float32)
    bounds = np.searchsorted(pairs, np.arange(shape[0] + 1, dtype=np.int64) << 32)
    return sparse.csr_matrix((counts, pairs.astype(np.int32), bounds), shape=shape)


@dataclass(frozen=True)
class Tokens:
    """Several texts end to end: `ids` has a row for each token, and `lengths` says where one text gives way."""

    ids: np.ndarray
    lengths: np.ndarray

    @classmethod
    def from_bytes(cls, rows: list[bytes]) -> Tokens:
        """From each text's ids as 32-bit integers."""
        return cls(np.frombuffer(bytearray().join(rows), np.int32), np.fromiter(map(len, rows), int, len(rows)) // 4)

    def to_bytes(self) -> list[bytes]:
        whole = self.ids.astype(np.int32, copy=False).tobytes()
        return [whole[start:end] for start, end in pairwise((4 * self.bounds()).tolist())]

    def bounds(self) -> np.ndarray:
        """Where each text starts, and then where the last one ends."""
        return np.concatenate([[0], np.cumsum(self.lengths)])

    def take(self, rows: np.ndarray) -> Tokens:
        lengths = self.lengths[rows]
        shifts = self.bounds()[:-1][rows] - (np.cumsum(lengths) - lengths)
        return Tokens(self.ids[np.repeat(shifts, lengths) + np.arange(lengths.sum())], lengths)

    def expand(self, parts: Tokens) -> Tokens:
        """These texts, with each id replaced by the tokens of that row of `parts`."""
        each = parts.take(self.ids)
        return Tokens(each.ids, np.diff(each.bounds()[self.bounds()]))

    def where(self, kept: np.ndarray) -> Tokens:
        places = np.flatnonzero(kept)
        return Tokens(self.ids[places], np.diff(np.searchsorted(places, self.bounds())))

    def without(self, unwanted: int) -> Tokens:
        """These texts with one id taken out, and the higher ids moved down to close the gap."""
        kept = self.where(self.ids != unwanted)
        return Tokens(kept.ids - (kept.ids > unwanted), kept.lengths)

    def never_empty(self, filler: int) -> Tokens:
        """These texts, with one `filler` token in each that has none."""
        ids = np.insert(self.ids, np.cumsum(self.lengths)[self.lengths == 0], filler, axis=0)
        return Tokens(ids, np.maximum(self.lengths, 1))

    def matrix(self, n_ids: int) -> sparse.csr_matrix:
        """A 1 for each token, in its text's row and its id's column. Repeats are not yet summed, which takes a sort."""
        ones = np.ones(len(self.ids), dtype=np.float32)
        return sparse.csr_matrix((ones, self.ids, self.bounds()), shape=(len(self.lengths), n_ids))

    def counts(self, n_ids: int) -> sparse.csr_matrix:
        """How often each text holds each id."""
        return tally(owners(self.lengths), self.ids, (len(self.lengths), n_ids))

    def padded(self, length: int = 0) -> np.ndarray:
        """A row for each text, filled with zeros to the longest or to `length`, as a Keras model takes them."""
        shape = (len(self.lengths), self.lengths.max(initial=length), *self.ids.shape[1:])
        rows = np.zeros(shape, dtype=self.ids.dtype)
        rows[owners(self.lengths), positions(self.lengths)] = self.ids
        return rows


def numbered(texts: Iterable[list[str]]) -> tuple[list[str], Tokens]:
    """The distinct strings in `texts`, in the order met, and the texts as positions among them."""
    # Joining bytes is the quickest way from Python's objects to an array.
    numbers: dict[str, bytes] = defaultdict(map(Struct("i").pack, count()).__next__)
    rows = [b"".join(map(numbers.__getitem__, text)) for text in texts]
    return list(numbers), Tokens.from_bytes(rows)


def split_at_spaces(texts: Iterable[str]) -> tuple[list[str], Tokens]:
    """`numbered(map(str.split, texts))`, without making a Python string of each repeat."""
    pool = pa.system_memory_pool()  # Arrow's own holds on to what is freed
    encoded = pa.array([text.encode(errors="surrogatepass") for text in texts], pa.large_binary(), memory_pool=pool)
    split = pc.utf8_split_whitespace(encoded.view(pa.large_string()), memory_pool=pool)
    coded = pc.dictionary_encode(split.values.view(pa.large_binary()), memory_pool=pool)
    pieces = b" ".join(coded.dictionary.to_numpy(zero_copy_only=False)).decode(errors="surrogatepass").split()
    tokens = Tokens(coded.indices.to_numpy(), np.diff(split.offsets.to_numpy()))
    empty = pc.index(coded.dictionary, b"").as_py()  # Arrow finds an empty piece beside a space at either end
    return pieces, tokens.without(empty) if empty >= 0 else tokens


def tokenise(texts: Iterable[str], cleanser: Callable[[str], list[str]]) -> tuple[list[str], Tokens]:
    """The distinct words of `texts`, and the texts as positions among them.

    `cleanser` sees each distinct run of characters between spaces once, which is several times faster than whole texts.
    """
    pieces, tokens = split_at_spaces(texts)
    words, words_of_pieces = numbered(map(cleanser, pieces))
    return words, tokens.expand(words_of_pieces)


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

    def numbers(self, words: list[str]) -> np.ndarray:
        """Each word's position in this vocabulary, or else UNKNOWN."""
        return np.fromiter(map(self._numbers.get, words, repeat(UNKNOWN)), np.int32, len(words))

    def renumber(self, words: list[str], tokens: Tokens) -> Tokens:
        """`tokens`, which are positions in `words`, as their `numbers`."""
        return Tokens(self.numbers(words)[tokens.ids], tokens.lengths)

    @derived
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}
