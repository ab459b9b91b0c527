"""What a model made of each piece of text between spaces, kept so that later batches need not work it out again."""

from collections.abc import Callable
from itertools import compress, islice

import numpy as np

from evosent.text.tokens import Tokens

MOST_BYTES = 32 * 2**20
_BYTES_AROUND_A_PIECE = 160  # its place in the dictionary, and the headers of its string and its row


class KnownPieces:
    """A row of numbers for each piece. Once full it takes no more, since the common pieces come early."""

    def __init__(self) -> None:
        self.rows: dict[str, bytes] = {}
        self.size = 0

    def look_up(self, pieces: list[str], read: Callable[[list[str]], Tokens]) -> Tokens:
        """What `read(pieces)` gives, though it is asked only about the new ones."""
        rows = np.fromiter(map(self.rows.get, pieces), object, len(pieces))
        is_new = np.fromiter((row is None for row in rows), bool, len(rows))
        if new := list(compress(pieces, is_new.tolist())):
            tokens = read(new)
            rows[is_new] = new_rows = np.fromiter(tokens.to_bytes(), object, len(new))
            sizes = _BYTES_AROUND_A_PIECE + 2 * np.fromiter(map(len, new), int, len(new)) + 4 * tokens.lengths
            room = int(np.searchsorted(sizes.cumsum(), MOST_BYTES - self.size))
            self.rows.update(islice(zip(new, new_rows, strict=True), room))
            self.size += sizes[:room].sum()
        return Tokens.from_bytes(rows.tolist())
