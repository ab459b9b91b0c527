"""A pretrained encoder by name or folder. It loads only when used, so it travels to a worker as a few strings."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np
from packaging.version import Version
from pydantic import NonNegativeInt, PositiveInt

from evosent.checks import checked
from evosent.data import Dataset, language_of
from evosent.data.fer import as_images
from evosent.errors import InputError
from evosent.text.cleansing import as_texts

GOOD_ENCODERS = {"faces": "google/siglip-base-patch16-224", "english": "intfloat/e5-base-v2"}
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"


@dataclass
class Encoder:
    """It reads a text's first `max_tokens` tokens after `prefix`, or a face enlarged to `image_side` (0: its own size).

    `pooling` makes one vector of its last layer. `version` tells apart the weights that one name or folder has held,
    `tuned` holds fine-tuned ones, and `checksum` is that of the weights' file in a saved model.
    """

    source: str
    kind: Literal["text", "faces"]
    version: str = ""
    max_tokens: int = 256
    image_side: int = 0
    tuned: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    pooling: str = "mean"
    prefix: str = ""
    checksum: str = ""

    def rows(self, X: Any) -> np.ndarray:
        return as_texts(X) if self.kind == "text" else as_images(X)

    def embed(self, X: Any) -> np.ndarray:
        from evosent.nets.encoder import embed

        return embed(self, self.rows(X))

    def save(self, folder: Path) -> Encoder:
        """Write all of it, so that a saved model needs no hub. Returns the encoder that names `folder`."""
        from evosent.nets.encoder import load

        for part in load(self):
            part.save_pretrained(folder)
        return replace(self, source=folder.name, tuned={}, checksum=_checksum(folder))

    def saved_in(self, folder: Path) -> Encoder:
        """The encoder that `save` wrote there, once it has proved whole."""
        require_transformers()
        from evosent.nets.encoder import tried

        if self.checksum not in ("", _checksum(folder)):
            raise ValueError("its weights are not those that were saved")
        tried(encoder := replace(self, source=str(folder)))
        return encoder


def _checksum(folder: Path) -> str:
    with (folder / "model.safetensors").open("rb") as weights:
        return hashlib.file_digest(weights, "sha256").hexdigest()


def require_transformers() -> None:
    # Older releases can run code that a model's folder names.
    if not find_spec("transformers") or Version(version("transformers")) < Version("5.5"):
        raise InputError("A pretrained encoder needs transformers 5.5 or newer: pip install '.[pretrained]'")


def good_encoder(datasets: Sequence[Dataset]) -> str:
    """What `encoder: auto` stands for."""
    first, *others = {language_of(data) if data.kind == "text" else "faces" for data in datasets}
    return MULTILINGUAL_ENCODER if others else GOOD_ENCODERS.get(first, MULTILINGUAL_ENCODER)


def find_encoder(source: str, kind: Literal["text", "faces"], **settings: Any) -> Encoder:
    """Fetch the encoder, and check that it reads this kind of data, before anything is trained."""
    require_transformers()
    from evosent.nets.encoder import tried, weights_digest

    folder = Path(source).expanduser()
    encoder = Encoder(str(folder.absolute()) if folder.is_dir() else source, kind, **settings)
    checked("max_tokens", PositiveInt, encoder.max_tokens)
    checked("image_side", NonNegativeInt, encoder.image_side)
    try:
        if kind == "text":
            encoder = replace(encoder, pooling=own_pooling(encoder.source), prefix=own_prefix(encoder.source))
        else:
            encoder = replace(encoder, image_side=encoder.image_side or own_side(encoder.source))
        return replace(encoder, version=weights_digest(tried(encoder)))
    except MemoryError:
        raise
    except Exception as error:  # transformers, tokenizers and safetensors each have errors of their own
        reason = " ".join(str(error).split())
        raise InputError(
            f"'{source}' is not a folder or a Hugging Face name of an encoder of {kind}: {reason}"
        ) from None


def own_pooling(source: str) -> str:
    """The mean, unless the model says otherwise."""
    modules = _settings(source, "modules.json") or []
    path = next((module["path"] for module in modules if module["type"].endswith(".Pooling")), "1_Pooling")
    settings = _settings(source, f"{path}/config.json")
    # Older files have a switch for each way, such as "pooling_mode_cls_token".
    switched_on = [name.split("_")[2] for name, on in settings.items() if name.startswith("pooling_mode_") and on]
    return settings.get("pooling_mode") or next(iter(switched_on), "mean")


def own_prefix(source: str) -> str:
    """The model's prompt for classification, or its default one. E5 names its prompt only in its model card."""
    settings = _settings(source, "config_sentence_transformers.json")
    prompts = {name.lower(): prompt for name, prompt in settings.get("prompts", {}).items()}
    stated = prompts.get("classification") or prompts.get(str(settings.get("default_prompt_name")).lower())
    is_e5 = prompts.get("query") == "query: " or re.search(r"\be5\b(?!.*instruct)", source.lower())
    return stated or ("query: " if is_e5 else "")


def own_side(source: str) -> int:
    """The size of the images that it was trained on. Most models that state none were trained on 224 pixels."""
    settings = _settings(source, "preprocessor_config.json")
    size = settings.get("crop_size") or settings.get("size") or 224
    return min(size.values()) if isinstance(size, dict) else size


def _settings(source: str, name: str) -> Any:
    """One of the files that say how a model was trained to be used."""
    from transformers.utils import cached_file

    path = cached_file(source, name, _raise_exceptions_for_missing_entries=False)
    return json.loads(Path(path).read_text(encoding="utf-8")) if path else {}
