"""What counts as a copy of a text or a face, found in about linear time."""

import hashlib
import re
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pandas as pd
import regex
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from evosent.data.dataset import Dataset

LEAST_CORRELATION = 0.95  # of two faces' pixels
LONG_TEXT, LEAST_OVERLAP = 15, 0.75  # words, and the share of two texts' word pairs that both have
NEIGHBOURS = 3

_ADDRESS = re.compile(r"\brt\s+(?=@)|(?<!\w)@\w+:?|(?:https?://|www\.|pic\.twitter\.com/)\S+")
_SILENT = regex.compile(r"[\u064b-\u065f\u0670ـء'’\p{Default_Ignorable_Code_Point}]+")
_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+|\p{So}|[:;=]-?[()]")
_ARABIC_LETTERS = str.maketrans("أإآٱىئؤة", "ااااييوه")
_RUN = re.compile(r"(\D)\1+")
_TURNS_THE_MEANING = regex.compile(
    r"not?|nor|never|without|canot|(?:ai|are|ca|could|did|do|does|ha[sd]|have|is|should|was|were|wo|would)nt"
    r"|[وف]?(?:[لم]ا\w*|لم|لن|ليس\w*|مش|مو|غير|ب?دون)|\p{So}|[:;=].+"
)

Pairs = tuple[np.ndarray, np.ndarray]


@lru_cache(maxsize=16)
def copy_groups(data: Dataset) -> np.ndarray:
    """For each row, a number that it shares with its copies, and with theirs.

    Texts are copies if their `plain_words` are equal, or if they are long, nearly equal, and differ by no negator or
    emoji. Faces are copies if their pixels are equal or correlate closely. Labels play no part.
    """
    if data.X.ndim == 1:
        texts = np.array([plain_words(text) for text in data.X], dtype=object)
        exact, first = _numbered([text.replace(" ", "") for text in texts])
        pairs = _near_texts(texts[first])
    else:
        exact, first = _numbered([face.tobytes() for face in data.X])
        pairs = _near_faces(data.X[first])
    links = coo_array((np.ones(len(pairs[0])), pairs), shape=(len(first), len(first)))
    return connected_components(links, directed=False)[1][exact]


def distinct_rows(data: Dataset, among: np.ndarray | slice = slice(None)) -> np.ndarray:
    """The first copy of each text or face, leaving out those whose copies disagree on the label."""
    rows = pd.DataFrame({"group": copy_groups(data), "label": data.y}).iloc[among]
    return rows.drop_duplicates().drop_duplicates("group", keep=False).index.to_numpy()


def row_digests(X: np.ndarray) -> np.ndarray:
    """A number for each text or face, shared by all but its near-copies, from which the row cannot be read back."""
    contents = (
        plain_words(row).replace(" ", "").encode(errors="replace") if X.ndim == 1 else row.tobytes() for row in X
    )
    return np.frombuffer(b"".join(hashlib.sha256(content).digest()[:8] for content in contents), "<u8")


def plain_words(text: str) -> str:
    """Its words and emoji, without case, links, mentions, punctuation, Arabic marks and hamzas, or runs of a letter."""
    plain = text.lower() if text.isascii() else unicodedata.normalize("NFKC", text).casefold()
    if "@" in plain or "/" in plain or "www." in plain:
        plain = _ADDRESS.sub(" ", plain)
    words = _WORD.findall(_SILENT.sub("", plain).translate(_ARABIC_LETTERS))
    return _RUN.sub(r"\1", " ".join(words)) or text


def _numbered(keys: list) -> tuple[np.ndarray, np.ndarray]:
    """Each key's number among the distinct ones, and where each of those first stands."""
    numbers = pd.factorize(np.array(keys, dtype=object))[0]
    return numbers, np.unique(numbers, return_index=True)[1]


def _near_texts(texts: np.ndarray) -> Pairs:
    """MinHash: two texts have the same least hash about as often as they share a word pair."""
    long = np.flatnonzero([text.count(" ") + 1 >= LONG_TEXT for text in texts])
    scramblers = np.random.default_rng(0).integers(2**32, size=(32, 1), dtype=np.uint32) | 1
    sketches = np.empty((len(long), 32), np.uint32)
    for sketch, row in zip(sketches, long, strict=True):
        hashes = np.fromiter(map(zlib.crc32, texts[row].encode(errors="replace").split()), np.uint32)
        sketch[:] = ((hashes[:-1] * 31 + hashes[1:]) * scramblers).min(axis=1)

    def are_copies(one: int, other: int) -> bool:
        words, others = texts[long[one]].split(), texts[long[other]].split()
        a, b = set(pairwise(words)), set(pairwise(others))
        turns = [sorted(filter(_TURNS_THE_MEANING.fullmatch, each)) for each in (words, others)]
        return len(a & b) >= LEAST_OVERLAP * len(a | b) and turns[0] == turns[1]

    candidates = _alike(sketches.view(np.uint64), lambda a, b: (sketches[a] == sketches[b]).mean(axis=1) > 0.4)
    one, other = _confirmed(candidates, are_copies)
    return long[one], long[other]


def _near_faces(faces: np.ndarray) -> Pairs:
    """SimHash: the closer two faces are, the fewer random planes part them. Whole numbers keep it exact everywhere."""
    coarse = faces.reshape(len(faces), 12, 4, 12, 4).sum(axis=(2, 4), dtype=np.float64).reshape(len(faces), -1)
    centred = coarse * coarse.shape[1] - coarse.sum(axis=1, keepdims=True)
    planes = np.random.default_rng(0).choice([-1.0, 1.0], (32, coarse.shape[1], 64))
    sketches = np.hstack([np.packbits(centred @ each > 0, axis=1).view(">u8") for each in planes]).astype(np.uint64)

    def are_copies(one: int, other: int) -> bool:
        a, b = (faces[row].ravel() - faces[row].mean() for row in (one, other))
        return a @ b > LEAST_CORRELATION * np.sqrt((a @ a) * (b @ b))

    candidates = _alike(sketches, lambda a, b: np.bitwise_count(sketches[a] ^ sketches[b]).mean(axis=1) < 8.5)
    return _confirmed(candidates, are_copies)


def _alike(keys: np.ndarray, look_alike: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Iterator[list[int]]:
    """Pairs of rows that `look_alike` and lie close together when sorted by some column of `keys`."""
    for column in keys.T:
        order = np.argsort(column, kind="stable")
        for step in range(1, NEIGHBOURS + 1):
            pairs = np.column_stack([order[:-step], order[step:]])
            yield from np.sort(pairs[look_alike(*pairs.T)]).tolist()


def _confirmed(candidates: Iterator[list[int]], are_copies: Callable[[int, int], bool]) -> Pairs:
    one, other = np.array([pair for pair in set(map(tuple, candidates)) if are_copies(*pair)], int).reshape(-1, 2).T
    return one, other
