"""Labelled texts or faces, with an account of where they came from and of every row left out."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

Origin = Literal["demo", "public", "user"]
Label = str | int | float | bool
FEWEST_ROWS_A_CLASS = 10  # so that the training, validation and test parts can each hold every class


@dataclass(frozen=True, eq=False)
class Dataset:
    """`X` holds strings or 48×48 uint8 images, and `y` codes into `classes`, of which the last is the positive one.

    `ids` are the rows' positions in the source, and `left_out` counts the source's other rows by reason.
    `typed_classes` is for a source whose labels are not words: see `class_values`. Where the user's own split is to be
    followed, `parts` has "train", "validation" or "test" for each row.
    """

    name: str
    X: np.ndarray = field(repr=False)
    y: np.ndarray = field(repr=False)
    classes: tuple[str, ...]
    ids: np.ndarray = field(repr=False)
    origin: Origin
    left_out: dict[str, int]
    note: str
    typed_classes: tuple[Label, ...] = ()
    parts: np.ndarray | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def kind(self) -> Literal["text", "faces"]:
        return "text" if self.X.ndim == 1 else "faces"

    @property
    def class_values(self) -> tuple[Label, ...]:
        """The classes in the labels' own type, where `classes` are their names: -1 and 1 for "-1" and "1"."""
        return self.typed_classes or self.classes

    @property
    def summary(self) -> str:
        """What was read, and what was left out."""
        counts = zip(self.classes, np.bincount(self.y, minlength=len(self.classes)), strict=True)
        kept = ", ".join(f"{name} {count:,}" for name, count in counts)
        reasons = [f"{reason}: {count:,}" for reason, count in Counter(self.left_out).most_common()]
        left_out = "; ".join(reasons[:12] + ["and more"] if reasons[12:] else reasons)
        return f"{self.note} Rows: {kept or 'none'}. Left out: {left_out or 'none'}."

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content alone: the same rows saved in another format give the same one."""
        digest = hashlib.sha256(repr(self.classes).encode() + self.y.astype("<i8").tobytes())
        if self.X.dtype == object:
            for text in self.X:
                digest.update(text.encode(errors="surrogatepass") + b"\xff")  # UTF-8 never holds this byte
        else:
            digest.update(self.X.tobytes())
        digest.update(b"" if self.parts is None else " ".join(self.parts).encode())
        return digest.hexdigest()[:16]

    def take(self, rows: ArrayLike) -> Dataset:
        """The given rows (positions or a mask), which keep their ids."""
        rows = np.asarray(rows) if np.size(rows) else np.zeros(0, dtype=int)
        parts = None if self.parts is None else self.parts[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], ids=self.ids[rows], parts=parts)
