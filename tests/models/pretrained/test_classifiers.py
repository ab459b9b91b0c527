"""Tiny encoders with random weights stand in for real ones, so that these need no download."""

import shutil

import numpy as np
import pytest
import torch
import transformers
from sklearn.base import clone

from evosent import InputError, load_model
from evosent.data import face_datasets, text_datasets
from evosent.data.dataset import keep_rows
from evosent.models.pretrained.classifiers import FineTunedClassifier, FrozenClassifier, embed_once
from evosent.models.pretrained.encoder import Encoder, find_encoder
from evosent.runs.saved_model import save_model

WORDS = ["good", "bad", "fair", "hotel", "room", "food"]
LABELS = np.array(WORDS[:3] * 40)
FILLERS = np.random.default_rng(0).choice([*WORDS[3:], ""], (len(LABELS), 2))
TEXTS = np.array([f"{a} {label} {b}" for label, (a, b) in zip(LABELS, FILLERS, strict=True)], dtype=object)
REVIEWS = keep_rows("made up", TEXTS, LABELS, sorted(WORDS[:3]), "user", "", {})
SHADES = np.random.default_rng(0).integers(0, 60, (60, 48, 48)) + 150 * (np.arange(60) % 2)[:, None, None]
PICTURES = keep_rows("shades", SHADES.astype(np.uint8), ["dark", "light"] * 30, ["dark", "light"], "user", "", {})
SMALL = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}


def write_encoder(name, folder, seed=0):
    torch.manual_seed(seed)
    if name == "bert":
        vocabulary = {word: number for number, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *WORDS])}
        transformers.BertTokenizer(vocabulary).save_pretrained(folder)
        config = transformers.BertConfig(vocab_size=len(vocabulary) + 1, **SMALL)
    else:
        transformers.ImageProcessingMixin(image_mean=[0.5] * 3, image_std=[0.25] * 3).save_pretrained(folder)
        resnet = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1])
        config = transformers.ViTConfig(**SMALL) if name == "vit" else resnet
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize("tuned", [False, True], ids=["frozen", "fine-tuned"])
@pytest.mark.parametrize("name", ["bert", "vit", "resnet"])
def test_it_learns_refits_alike_and_is_saved_whole(name, tuned, tmp_path):
    data = REVIEWS if name == "bert" else PICTURES
    encoder = find_encoder(write_encoder(name, tmp_path / "encoder"), "text" if name == "bert" else "faces")
    model = FineTunedClassifier(encoder, 8, learning_rate=3e-3) if tuned else FrozenClassifier(encoder)
    probabilities = model.set_params(random_state=0).fit(data.X[20:], data.y[20:]).predict_proba(data.X[:20])
    assert np.mean(probabilities.argmax(axis=1) == data.y[:20]) >= 0.9
    np.testing.assert_array_equal(clone(model).fit(data.X[20:], data.y[20:]).predict_proba(data.X[:20]), probabilities)

    save_model(model, "any", data, tmp_path / "model")
    shutil.rmtree(tmp_path / "encoder")
    moved = (tmp_path / "model").rename(tmp_path / "moved")
    np.testing.assert_array_equal(load_model(moved).estimator.predict_proba(data.X[:20]), probabilities)
    shutil.rmtree(moved / "encoder0")
    with pytest.raises(InputError, match="encoder0 is missing"):
        load_model(moved)


def test_a_text_has_the_same_vector_alone_or_beside_longer_ones(tmp_path):
    encoder = find_encoder(write_encoder("bert", tmp_path), "text")
    texts = ["good hotel " * 5000, "", "bad", "\ud800", "fair room food"]
    np.testing.assert_allclose(encoder.embed(texts), np.vstack([encoder.embed([text]) for text in texts]), atol=0.02)


def test_known_vectors_are_not_computed_again_but_their_time_counts(tmp_path, monkeypatch):
    encoder = find_encoder(write_encoder("bert", tmp_path), "text")
    model = FrozenClassifier(encoder, embed_once(encoder, TEXTS).assign(seconds=1.0), random_state=0)
    with monkeypatch.context() as patched:
        patched.delattr(Encoder, "embed")
        assert model.fit(TEXTS, LABELS).fit_seconds_ > len(TEXTS)
    assert list(model.predict(["good good", TEXTS[1]])) == ["good", "bad"]


def test_new_weights_in_the_same_folder_are_another_encoder(tmp_path):
    first, again, other = (find_encoder(write_encoder("bert", tmp_path, seed), "text") for seed in (0, 0, 1))
    assert first == again != other


def test_the_wrong_kind_of_encoder_or_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="encoder of faces: it reads input_ids"):
        find_encoder(write_encoder("bert", tmp_path / "bert"), "faces")
    with pytest.raises(InputError, match="is not a folder or a Hugging Face name"):
        find_encoder(str(tmp_path), "text")


@pytest.mark.pretrained
@pytest.mark.parametrize(("name", "kind"), [("intfloat/e5-small-v2", "text"), ("facebook/dinov2-small", "faces")])
def test_a_real_encoder_learns_the_demo_data_from_few_rows(name, kind):
    [data] = text_datasets("demo-english") if kind == "text" else face_datasets("demo-faces")
    train, test = np.split(np.random.default_rng(0).permutation(len(data))[:160], 2)
    model = FrozenClassifier(find_encoder(name, kind), random_state=0).fit(data.X[train], data.y[train])
    assert model.score(data.X[test], data.y[test]) > 0.7
