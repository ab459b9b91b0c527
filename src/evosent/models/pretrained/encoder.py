"""A pretrained encoder by name or folder. It loads only when used, so it travels to a worker as a few strings."""

from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np

from evosent.errors import InputError
from evosent.models.faces.cnn import as_images
from evosent.models.settings import require_counts
from evosent.models.texts.tokens import as_texts


@dataclass
class Encoder:
    """It reads a text's first `max_tokens` tokens, or a face enlarged to `image_side`, and averages its last layer.

    `version` tells apart the weights that one name or folder has held, and `tuned` holds fine-tuned ones.
    """

    source: str
    kind: Literal["text", "faces"]
    version: str = ""
    max_tokens: int = 256
    image_side: int = 98
    tuned: dict[str, np.ndarray] = field(default_factory=dict, repr=False)

    def rows(self, X: Any) -> np.ndarray:
        return as_texts(X) if self.kind == "text" else as_images(X)

    def embed(self, X: Any) -> np.ndarray:
        from evosent.models.pretrained.encoder_net import embed

        return embed(self, self.rows(X))

    def save(self, folder: Path) -> "Encoder":
        """Write all of it, so that a saved model needs no hub. Returns the encoder that names `folder`."""
        from evosent.models.pretrained.encoder_net import load

        for part in load(self):
            part.save_pretrained(folder)
        return replace(self, source=folder.name, tuned={})


def require_transformers() -> None:
    if not find_spec("transformers"):
        raise InputError("A pretrained encoder needs the pretrained extra: pip install '.[pretrained]'")


def find_encoder(source: str, kind: Literal["text", "faces"], **settings: Any) -> Encoder:
    """Fetch the encoder, and check that it reads this kind of data, before anything is trained."""
    require_transformers()
    from evosent.models.pretrained.encoder_net import checked_digest

    folder = Path(source).expanduser()
    encoder = Encoder(str(folder.absolute()) if folder.is_dir() else source, kind, **settings)
    require_counts(encoder, "max_tokens", "image_side")
    row = encoder.rows(["a"] if kind == "text" else np.zeros((1, 48, 48), np.uint8))
    try:
        return replace(encoder, version=checked_digest(encoder, row))
    except (OSError, ValueError, TypeError, KeyError, ImportError) as error:
        reason = " ".join(str(error).split())
        raise InputError(
            f"'{source}' is not a folder or a Hugging Face name of an encoder of {kind}: {reason}"
        ) from None
