"""Find the faces in photos, and crop them as FER2013's are cropped."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

from evosent.data.downloads import download
from evosent.data.fer import SIDE
from evosent.data.files import IMAGE_SUFFIXES, members, reading
from evosent.data.images import open_photo, to_face
from evosent.errors import InputError
from evosent.progress import progress

PHOTOS_AT_ONCE = 256
ALREADY_CROPPED = 2 * SIDE  # an image this small has no room for more than the face, as in FER2013
SEARCH_SIDES = (1280, 400, 128)  # YuNet misses a face of many hundred pixels, so it sees smaller copies too
# Small things pass for faces far more often than large ones, while close-ups in profile score low.
SURE_SCORE, CLOSE_UP_SCORE = 0.7, 0.45
CLOSE_UP = 1 / 3  # of a photo's shorter side; only the smaller copies can tell such a face from clutter
# The median FER2013 training face: its side over the root of the area of YuNet's box, and its centre's rise in sides.
CROP_SIDE, CROP_RISE = 1.13, 0.02


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    def holds_centre_of(self, other: Box) -> bool:
        across, down = (other.left + other.right) / 2, (other.top + other.bottom) / 2
        return self.left < across < self.right and self.top < down < self.bottom


def faces_in_photos(path: Path, cropped: bool = False) -> Iterator[tuple[pd.DataFrame, np.ndarray]]:
    """Batches of rows and their faces: a row for each face, and a row with a `note` for a file that gives none.

    With `cropped`, each photo is taken to be one face.
    """
    files = _files(path)
    starts = range(0, len(files), PHOTOS_AT_ONCE)
    for start in progress(starts, "Finding faces", len(starts)):
        rows, faces = [], []
        for file in files[start : start + PHOTOS_AT_ONCE]:
            name = file.relative_to(path if path.is_dir() else path.parent).as_posix()
            found, note = _faces_in(file, cropped)
            rows += [{"file": name, **box._asdict(), "note": ""} for box in found] or [{"file": name, "note": note}]
            faces += list(found.values())
        table = pd.DataFrame(rows, columns=["file", *Box._fields, "note"])
        yield table.astype(dict.fromkeys(Box._fields, "Int64")), np.array(faces)


def face_boxes(image: Image.Image) -> list[Box]:
    """A square for each face in a colour image, from left to right."""
    found = []
    for side in {min(side, max(image.size)) for side in SEARCH_SIDES}:
        size = [max(1, round(length * side / max(image.size))) for length in image.size]
        small = image.resize((size[0], size[1]), reducing_gap=2)
        _detector().setInputSize(small.size)
        _, faces = _detector().detect(cv2.cvtColor(np.asarray(small), cv2.COLOR_RGB2BGR))
        for face in [] if faces is None else faces:
            score, box = face[-1], _square(face[:4] * max(image.size) / side, image.size)
            is_close_up = side <= SEARCH_SIDES[1] and box.right - box.left >= CLOSE_UP * min(image.size)
            if score >= SURE_SCORE or is_close_up:
                found.append((score, box))
    boxes: list[Box] = []
    for _, box in sorted(found, reverse=True):  # of a face found in several copies, the surest finding stays
        if not any(surer.holds_centre_of(box) for surer in boxes):
            boxes.append(box)
    return sorted(boxes)


def draw_boxes(file: Path, rows: pd.DataFrame, longest: int = 2560) -> Image.Image:
    """A copy of a photo, with the box, `predicted` and `confidence` of each of its `rows` on it."""
    from matplotlib.font_manager import findfont

    image, shrunk = open_photo(file)
    zoom = np.clip(max(image.size), 240, longest) / max(image.size)
    image = image.resize((round(image.width * zoom), round(image.height * zoom)))
    pen, thickness = ImageDraw.Draw(image), max(2, max(image.size) // 300)
    font = ImageFont.truetype(findfont("DejaVu Sans"), 7 * thickness)
    for row in rows.itertuples():
        left, top, right, bottom = (getattr(row, edge) * zoom / shrunk for edge in Box._fields)
        pen.rectangle((left, top, right, bottom), outline="yellow", width=thickness)
        label = f"{row.predicted} {row.confidence:.0%}"
        pen.text(
            (left + thickness, top + thickness), label, "yellow", font, stroke_width=thickness, stroke_fill="black"
        )
    return image


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"There is no file '{path}'.")
    if not path.is_dir():
        return [path]
    with reading(path), members(path) as names:
        if not any(name.suffix.lower() in IMAGE_SUFFIXES for name in names):
            raise InputError("The folder holds no photos.")
        return [path / name for name in names]


def _faces_in(file: Path, cropped: bool) -> tuple[dict[Box, np.ndarray], str]:
    """Each face under its box in the file's own pixels, and what to say if there is none."""
    if file.suffix.lower() not in IMAGE_SUFFIXES:
        return {}, "not a photo in a known format"
    try:
        with reading(file.name):
            image, scale = open_photo(file)
    except InputError as error:
        return {}, str(error)
    boxes = [Box(0, 0, *image.size)] if cropped or max(image.size) <= ALREADY_CROPPED else face_boxes(image)
    return {Box(*(round(edge * scale) for edge in box)): to_face(image.crop(box)) for box in boxes}, "no face found"


def _square(found: np.ndarray, size: tuple[int, int]) -> Box:
    """FER2013's crop for one of YuNet's boxes, which are taller, moved to lie within an image of `size`."""
    left, top, width, height = found
    side = round(min(CROP_SIDE * np.sqrt(width * height), *size))
    left = round(np.clip(left + width / 2 - side / 2, 0, size[0] - side))
    top = round(np.clip(top + height / 2 - side / 2 - CROP_RISE * side, 0, size[1] - side))
    return Box(left, top, left + side, top + side)


@cache
def _detector() -> Any:
    [path] = download("yunet")
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # OpenCV 5 warns of its own defaults
    try:  # from bytes, since OpenCV on Windows opens no path outside ASCII
        weights, no_settings = np.fromfile(path, np.uint8), np.empty(0, np.uint8)
        return cv2.FaceDetectorYN.create("onnx", weights, no_settings, (SIDE, SIDE), CLOSE_UP_SCORE)
    except cv2.error as error:
        raise InputError(f"{path} is damaged. Delete it, and it will be downloaded again.") from error
    finally:
        cv2.utils.logging.setLogLevel(level)
