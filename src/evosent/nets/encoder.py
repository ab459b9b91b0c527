"""Load, run and fine-tune an encoder with transformers."""

import hashlib
import inspect
import weakref
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers
from torch.nn import functional

from evosent.nets.face_training import augment, pixels
from evosent.nets.text_training import prediction_batches, training_batches
from evosent.nets.training import mixed_precision, tensor, torch_session, train

Encoder = Any  # as in `models/encoder.py`
TOKENS_PER_BATCH = 2**11
UNUSED_PARTS = ("pooler.", "decoder.")
_loaded: dict[int, tuple[Any, Any]] = {}

transformers.logging.set_verbosity_error()  # it reports the pretraining head that an encoder leaves behind
transformers.logging.disable_progress_bar()


def load(encoder: Encoder) -> tuple[Any, Any]:
    """The net, and the tokenizer or image settings that go with it. They are read once, and go when `encoder` goes."""
    if id(encoder) not in _loaded:
        _loaded[id(encoder)] = _load(encoder)
        weakref.finalize(encoder, _loaded.pop, id(encoder))
    return _loaded[id(encoder)]


def _load(encoder: Encoder) -> tuple[Any, Any]:
    """Code that comes with a model is never run."""
    net = _load_net(encoder.source)
    if (net.main_input_name == "input_ids") != (encoder.kind == "text"):
        raise ValueError(f"it reads {net.main_input_name}.")
    for name, weight in encoder.tuned.items():
        net.get_parameter(name).data = torch.tensor(weight)
    if encoder.kind == "faces":
        settings = transformers.ImageProcessingMixin.get_image_processor_dict(encoder.source)[0]
        return net, transformers.ImageProcessingMixin(**{name: settings[name] for name in ("image_mean", "image_std")})
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder.source, trust_remote_code=False)
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:  # transformers makes up a blank one without a word
        raise ValueError("its tokenizer's vocabulary is missing.")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return net, tokenizer


def _load_net(source: str) -> Any:
    """`source` may hold the whole model, or just the half that we use."""
    config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
    with torch.device("meta"):
        half = type(_encoding_half(transformers.AutoModel.from_config(config, trust_remote_code=False)))
    builder = half if config.architectures == [half.__name__] else transformers.AutoModel
    with torch_session(0):  # weights that the checkpoint lacks are drawn at random
        whole, report = builder.from_pretrained(
            source, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
    if lacking := sorted(name for name in report["missing_keys"] if not name.startswith(UNUSED_PARTS)):
        raise ValueError(f"it lacks weights such as {lacking[0]}.")
    return _encoding_half(whole)


def _encoding_half(net: Any) -> Any:
    """Of T5 and BART the encoder, and of CLIP and SigLIP the half that sees."""
    if hasattr(net, "vision_model") and hasattr(net, "text_model"):
        return net.vision_model
    return net.encoder if hasattr(net, "encoder") and hasattr(net, "decoder") else net


def _most_tokens(net: Any, tokenizer: Any) -> int:
    """Many tokenizers state no limit. RoBERTa and its kin number their positions from after the padding's."""
    positions = getattr(net.config, "max_position_embeddings", 0)
    padding = getattr(getattr(getattr(net, "embeddings", None), "position_embeddings", None), "padding_idx", None)
    usable = positions if padding is None else positions - padding - 1
    return min(usable, tokenizer.model_max_length) if usable > 0 else tokenizer.model_max_length


class Reading:
    """An encoder at work on some rows."""

    def __init__(self, encoder: Encoder, rows: np.ndarray) -> None:
        self.encoder, self.rows, self.device = encoder, rows, tensor([0]).device
        self.net, self.reader = load(encoder)
        self.net.to(self.device).eval()
        if encoder.kind == "text":
            # Tokenizers refuse a lone surrogate.
            texts = [encoder.prefix + text.encode(errors="replace").decode() for text in rows]
            most = min(encoder.max_tokens, _most_tokens(self.net, self.reader))
            tokens = self.reader(texts, truncation=True, max_length=most)["input_ids"]
            self.tokens = [ids or [self.reader.pad_token_id] for ids in tokens]
            self.lengths = np.array([len(ids) for ids in self.tokens])
        else:
            self.lengths = np.full(len(rows), (encoder.image_side // 14) ** 2)

    def vectors(self, batch: np.ndarray, rng: np.random.Generator | None = None) -> torch.Tensor:
        """With `rng`, faces are mirrored and jittered. Dropout stays off: on a CPU it rules out fused attention."""
        with mixed_precision():
            return self._of_texts(batch) if self.encoder.kind == "text" else self._of_faces(batch, rng)

    def _of_texts(self, batch: np.ndarray) -> torch.Tensor:
        ids = {"input_ids": [self.tokens[row] for row in batch]}
        inputs = self.reader.pad(ids, padding_side="right", return_tensors="pt").to(self.device)
        states, present = self.net(**inputs).last_hidden_state.float(), inputs["attention_mask"][..., None]
        match self.encoder.pooling:
            case "cls":
                return states[:, 0]
            case "lasttoken":
                return states.take_along_dim(present.sum(1, keepdim=True) - 1, dim=1)[:, 0]
            case "max":
                return states.masked_fill(present == 0, -torch.inf).amax(1)
            case "mean":
                return (states * present).sum(1) / present.sum(1)
        raise ValueError(f"its pooling is '{self.encoder.pooling}', and ours are cls, lasttoken, max and mean.")

    def _of_faces(self, batch: np.ndarray, rng: np.random.Generator | None) -> torch.Tensor:
        faces = augment(pixels(self.rows[batch]), rng) if rng else pixels(self.rows[batch])
        grey = functional.interpolate(faces.permute(0, 3, 1, 2) / 255, self.encoder.image_side, mode="bilinear")
        mean, deviation = (tensor(each).view(-1, 1, 1) for each in (self.reader.image_mean, self.reader.image_std))
        resizing = {"interpolate_pos_encoding"} & set(inspect.signature(self.net.forward).parameters)
        states = self.net((grey - mean) / deviation, **dict.fromkeys(resizing, True)).last_hidden_state.float()
        return states.mean((2, 3) if states.ndim == 4 else 1)


def tried(encoder: Encoder) -> Any:
    """The net, once it has read a row."""
    reading = Reading(encoder, encoder.rows(["a"] if encoder.kind == "text" else np.zeros((1, 48, 48), np.uint8)))
    with torch_session(), torch.no_grad():
        reading.vectors(np.arange(1))
    return reading.net


def weights_digest(net: Any) -> str:
    digest = hashlib.sha256()
    for weight in net.parameters():
        digest.update(weight.detach().cpu().contiguous().numpy())
    return digest.hexdigest()[:16]


def embed(encoder: Encoder, rows: np.ndarray) -> np.ndarray:
    reading = Reading(encoder, rows)
    batches = [rows for rows, _ in prediction_batches(reading.lengths, TOKENS_PER_BATCH)]
    with torch_session(), torch.no_grad(), mixed_precision():  # within it, each weight is converted once
        vectors = torch.cat([reading.vectors(batch) for batch in batches]).cpu().numpy()
    return vectors[np.argsort(np.concatenate(batches))]


def fine_tune(
    encoder: Encoder, rows: np.ndarray, codes: np.ndarray, epochs: int, batch_size: int, learning_rate: float, seed: int
) -> tuple[Encoder, np.ndarray, pd.DataFrame]:
    """The tuned encoder, its output layer with the intercept last, and a row per epoch."""
    reading, rng = Reading(replace(encoder), rows), np.random.default_rng(seed)  # a copy has a net of its own
    if encoder.kind == "text":  # most of a multilingual encoder's weights, and few words occur in the training rows
        reading.net.get_input_embeddings().requires_grad_(False)
    tuned = {name: weight for name, weight in reading.net.named_parameters() if weight.requires_grad}

    def batches() -> Iterator[tuple[np.ndarray, torch.Tensor]]:
        for batch in training_batches(reading.lengths, codes, batch_size, rng):
            yield batch, tensor(codes[batch]).long()

    with torch_session(seed):
        head = torch.nn.Linear(reading.vectors(np.arange(1)).shape[1], codes.max() + 1, device=reading.device)
        groups = [{"params": tuned.values()}, {"params": head.parameters(), "lr": 20 * learning_rate}]  # it starts anew
        optimizer = torch.optim.AdamW(groups, learning_rate, fused=True)
        optimizer.register_step_pre_hook(lambda *_: _clip(list(tuned.values())))
        steps = epochs * -(-len(rows) // batch_size)
        history = train(
            reading.net,
            lambda batch, _: head(reading.vectors(batch, rng)),
            optimizer,
            batches,
            None,
            epochs=epochs,
            schedule=transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps),
            loss=partial(functional.cross_entropy, label_smoothing=0.05),
        )
    weights = {name: weight.detach().cpu().numpy() for name, weight in tuned.items()}
    layer = torch.vstack([head.weight.T, head.bias]).detach().cpu().numpy()
    return replace(encoder, tuned=weights), layer, history


def _clip(weights: list[torch.Tensor]) -> None:
    torch.nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
