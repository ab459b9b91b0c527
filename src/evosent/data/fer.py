"""FER2013: its CSV layout, its parsed cache, and the FER+ votes."""

import tarfile
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from evosent.data.catalogue import cache_folder
from evosent.data.downloads import download
from evosent.data.files import reading, unpack
from evosent.errors import InputError

SIDE = 48
EMOTIONS = ("angry", "disgust", "fear", "happy", "sad", "surprise", "neutral")  # by FER's codes
FERPLUS_NAMES = {"anger": "angry", "happiness": "happy", "sadness": "sad"}


def as_images(X: Any) -> np.ndarray:
    """`X` as an array of shape (n, 48, 48), or an error that says what is wrong with it."""
    images = np.asarray(X)
    if images.shape[3:] == (1,):
        images = images[..., 0]
    if images.shape[1:] != (SIDE, SIDE) or not len(images) or images.dtype.kind not in "uif":
        raise InputError(
            f"Expected grey images as numbers of shape (n, {SIDE}, {SIDE}), not {images.dtype} of shape "
            f"{images.shape}. evosent.load_faces reads and resizes photos."
        )
    already_scaled = images.dtype.kind == "f" and 0 < images.max() <= 1
    if already_scaled or not 0 <= images.min() <= images.max() <= 255:
        raise InputError(f"Pixels must run from 0 to 255, but these run from {images.min()} to {images.max()}.")
    return images


def parse_pixels(cells: pd.Series) -> np.ndarray:
    """Images from cells of 2,304 grey values between spaces."""
    images = np.empty((len(cells), SIDE, SIDE), dtype=np.uint8)
    for row, cell in enumerate(cells):
        try:
            images[row] = values = np.fromstring(str(cell), dtype=np.int64, sep=" ").reshape(SIDE, SIDE)
            if (images[row] != values).any():
                raise ValueError("not a byte")
        except ValueError as error:
            number = cells.index[row] + 1
            raise InputError(f"The pixels of image {number} are not 2,304 whole numbers from 0 to 255.") from error
    return images


def read_fer2013() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every image, emotion and usage. Parsing takes many seconds, so the result is kept if the cache can take it."""
    path = download("fer2013")[0]
    cached = cache_folder() / f"fer2013-{path.stat().st_size}-{path.stat().st_mtime_ns}.npz"
    with (
        suppress(OSError, EOFError, ValueError, KeyError, BadZipFile),
        cached.open("rb") as file,
        np.load(file) as arrays,
    ):
        return arrays["images"], arrays["emotions"], arrays["usage"]
    with reading(path):
        table = pd.read_csv(BytesIO(_csv(path)), skipinitialspace=True)
        images, emotions = parse_pixels(table["pixels"]), np.array(EMOTIONS)[table["emotion"]]
        usage = np.array(table.get("Usage", [""] * len(table)), dtype=str)
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=cached.parent) as scratch:
            np.savez(Path(scratch, cached.name), images=images, emotions=emotions, usage=usage)
            Path(scratch, cached.name).replace(cached)
    return images, emotions, usage


def _csv(path: Path) -> bytes:
    content, suffix = unpack(path)
    if suffix != ".tar":
        return content
    with tarfile.open(fileobj=BytesIO(content)) as archive:
        table = max(archive, key=lambda member: member.size)
        return content[table.offset_data : table.offset_data + table.size]


def ferplus_majority() -> np.ndarray:
    """For each FER2013 row, the emotion that more than five of FER+'s ten voters chose, or else ""."""
    [path] = download("ferplus")
    with reading(path):
        votes = pd.read_csv(path).rename(columns=FERPLUS_NAMES)[list(EMOTIONS)].to_numpy()
    return np.where(votes.max(axis=1) > 5, np.array(EMOTIONS)[votes.argmax(axis=1)], "")
