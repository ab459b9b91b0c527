"""Photos in any common form, as the grey 48×48 squares that the models take."""

from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from evosent.data.fer import SIDE
from evosent.data.files import reading
from evosent.errors import InputError

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".avif", ".pgm", ".ppm"}


def open_grey(path: str | Path | IO[bytes], name: object = "") -> Image.Image:
    """An upright 8-bit grey image, with anything transparent shown as white."""
    with reading(name or path):
        try:
            with Image.open(path) as file:
                image = ImageOps.exif_transpose(file)
        except Image.UnidentifiedImageError as error:
            raise InputError("It is damaged, or not an image. Remove it, or save it as JPEG or PNG.") from error
        except Image.DecompressionBombError as error:
            raise InputError(f"{error} Scale it down.") from error
        if image.mode.startswith(("I", "F")):  # Pillow would clip these to white, not scale them
            values = np.asarray(image, dtype=np.float32)
            top = next((top for top in (1, 255, 65535) if values.max() <= top), values.max())
            return Image.fromarray((values.clip(0) * (255 / top)).round().astype(np.uint8))
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return image.convert("L")


def to_face(image: Image.Image) -> np.ndarray:
    """The central square of an image at 48×48: cropping keeps the shape of a face, where stretching would not."""
    return np.array(ImageOps.fit(image.convert("L"), (SIDE, SIDE), Image.Resampling.LANCZOS))
