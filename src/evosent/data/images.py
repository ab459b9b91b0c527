"""Photos in any common form, as the grey 48×48 squares that the models take."""

import math
import warnings
from pathlib import Path
from typing import IO

import numpy as np
import pi_heif
from PIL import Image, ImageOps

from evosent.data.fer import SIDE
from evosent.data.files import reading
from evosent.errors import InputError

ENOUGH_SIDE = 2000  # a photo shrinks by a whole factor that leaves this much, a JPEG while it is decoded


def open_photo(path: str | Path | IO[bytes]) -> tuple[Image.Image, float]:
    """An upright 8-bit image, with anything transparent shown as white, and how many times larger the file's is."""
    pi_heif.register_heif_opener()
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path) as file,
        ):
            image: Image.Image = file
            longest = max(image.size)
            share = ENOUGH_SIDE / longest
            image.draft(None, (math.ceil(image.width * share), math.ceil(image.height * share)))
            ImageOps.exif_transpose(image, in_place=True)
    except Image.UnidentifiedImageError as error:
        raise InputError("It is damaged, or not an image. Remove it, or save it as JPEG or PNG.") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{error} Scale it down.") from error
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to white, not scale them
        values = np.asarray(image, dtype=np.float32)
        top = next((top for top in (1, 255, 65535) if values.max() <= top), values.max())
        image = Image.fromarray((values.clip(0) * (255 / top)).round().astype(np.uint8))
    elif image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = (image if image.mode == "RGB" else image.convert("RGB")).reduce(max(image.size) // ENOUGH_SIDE or 1)
    return image, longest / max(image.size)


def open_grey(path: str | Path | IO[bytes], name: object = "") -> Image.Image:
    with reading(name or path):
        return open_photo(path)[0].convert("L")


def to_face(image: Image.Image) -> np.ndarray:
    """The central square of an image at 48×48: cropping keeps the shape of a face, where stretching would not."""
    return np.array(ImageOps.fit(image.convert("L"), (SIDE, SIDE), Image.Resampling.LANCZOS))
