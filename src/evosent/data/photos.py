"""Find and crop the faces in photos."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from skimage.data import lbp_frontal_face_cascade_filename
from skimage.feature import Cascade

from evosent.data.fer import SIDE
from evosent.data.images import IMAGE_SUFFIXES, open_grey, to_face
from evosent.errors import InputError

PHOTOS_AT_ONCE = 256
SEARCH_SIDE = 640  # the detector sees a copy no larger than this
ALREADY_CROPPED = 2 * SIDE  # an image this small has no room for more than the face, as in FER2013
BOX = ["left", "top", "right", "bottom"]


def faces_in_photos(path: Path, cropped: bool = False) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """Batches of rows and their faces: a row for each face, and a row with a `note` for a photo without one."""
    if not path.exists():
        raise InputError(f"There is no file '{path}'.")
    files = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
    if not (photos := [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]):
        raise InputError(f"The folder '{path}' holds no photos.")
    for start in range(0, len(photos), PHOTOS_AT_ONCE):
        rows, faces = [], []
        for photo in photos[start : start + PHOTOS_AT_ONCE]:
            image, name = open_grey(photo), photo.relative_to(path if path.is_dir() else path.parent).as_posix()
            boxes = [(0, 0, *image.size)] if cropped else face_boxes(image)
            rows += [{"file": name, **dict(zip(BOX, box, strict=True)), "note": ""} for box in boxes]
            rows += [] if boxes else [{"file": name, "note": "no face found"}]
            faces += [to_face(image.crop(box)) for box in boxes]
        yield pd.DataFrame(rows, columns=["file", *BOX, "note"]).astype(dict.fromkeys(BOX, "Int64")), np.array(faces)


def face_boxes(image: Image.Image) -> list[tuple[int, int, int, int]]:
    """The frontal faces in an image, from left to right."""
    if max(image.size) <= ALREADY_CROPPED:
        return [(0, 0, *image.size)]
    small = image.copy()
    small.thumbnail((SEARCH_SIDE, SEARCH_SIDE))
    scale, side = image.width / small.width, min(small.size)
    found = _detector().detect_multi_scale(
        np.asarray(small),
        scale_factor=1.15,
        step_ratio=1,
        min_size=(max(24, side // 12),) * 2,
        max_size=(side, side),
        min_neighbor_number=8,
    )
    corners = [(face["c"], face["r"], face["c"] + face["width"], face["r"] + face["height"]) for face in found]
    return sorted((round(a * scale), round(b * scale), round(c * scale), round(d * scale)) for a, b, c, d in corners)


@cache
def _detector() -> Cascade:
    return Cascade(lbp_frontal_face_cascade_filename())
