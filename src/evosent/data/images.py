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

ENOUGH_SIDE = 2560  # a JPEG is decoded at a half, a quarter or an eighth of its size, if that leaves this much


def open_photo(path: str | Path | IO[bytes]) -> tuple[Image.Image, float]:
    """An upright 8-bit image, with anything transparent shown as white, and how many times larger the file's is."""
    pi_heif.register_heif_opener()
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path) as file,
        ):
            longest = max(file.size)
            share = ENOUGH_SIDE / longest
            file.draft(None, (math.ceil(file.width * share), math.ceil(file.height * share)))
            image = ImageOps.exif_transpose(file)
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
    return image.convert("RGB"), longest / max(image.size)


def open_grey(path: str | Path | IO[bytes], name: object = "") -> Image.Image:
    with reading(name or path):
        return open_photo(path)[0].convert("L")


def to_face(image: Image.Image) -> np.ndarray:
    """The central square of an image at 48×48: cropping keeps the shape of a face, where stretching would not."""
    return np.array(ImageOps.fit(image.convert("L"), (SIDE, SIDE), Image.Resampling.LANCZOS))
