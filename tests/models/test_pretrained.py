"""Tiny encoders with random weights stand in for real ones, so that these need no download."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from sklearn.base import clone

from evosent import InputError, load_model
from evosent.data import Dataset, face_datasets, text_datasets
from evosent.models.encoder import Encoder, find_encoder, good_encoder
from evosent.models.pretrained import FineTunedClassifier, FrozenClassifier, embed_once
from evosent.runs.saved_model import SavedModel

WORDS = ["good", "bad", "fair", "hotel", "room", "food"]
LABELS = np.array(WORDS[:3] * 40)
FILLERS = np.random.default_rng(0).choice([*WORDS[3:], ""], (len(LABELS), 2))
TEXTS = np.array([f"{a} {label} {b}" for label, (a, b) in zip(LABELS, FILLERS, strict=True)], dtype=object)
REVIEWS = Dataset(
    "made up",
    TEXTS,
    np.unique(LABELS, return_inverse=True)[1],
    tuple(sorted(WORDS[:3])),
    np.arange(120),
    "user",
    {},
    "",
)
SHADES = np.random.default_rng(0).integers(0, 60, (60, 48, 48)) + 150 * (np.arange(60) % 2)[:, None, None]
PICTURES = Dataset(
    "shades", SHADES.astype(np.uint8), np.arange(60) % 2, ("dark", "light"), np.arange(60), "user", {}, ""
)
SMALL = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
T5 = {"d_model": 32, "d_kv": 16, "d_ff": 32, "num_layers": 1, "num_heads": 2}
BART = {"d_model": 32, "max_position_embeddings": 20} | {
    f"{half}_{name}": size
    for half in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 32}.items()
}
SHORT = SMALL | {"max_position_embeddings": 20}
TEXT_FAMILIES = {
    "bert": SHORT,
    "roberta": SHORT,
    "xlm-roberta": SHORT,
    "mpnet": SHORT,
    "deberta-v2": SHORT,
    "modernbert": SHORT | {"pad_token_id": 0},
    "distilbert": {"dim": 32, "n_layers": 1, "n_heads": 2, "hidden_dim": 32, "max_position_embeddings": 20},
    "gpt2": {"n_embd": 32, "n_layer": 1, "n_head": 2, "n_positions": 20},
    "qwen3": SHORT | {"num_key_value_heads": 2, "head_dim": 16},
    "t5": T5,
    "mt5": T5,
    "bart": BART,
    "mbart": BART,
}
TWO_TOWERS = {"vision_config": SMALL | {"image_size": 64, "patch_size": 16}, "text_config": SMALL}
FACE_FAMILIES = {
    "vit": SMALL,
    "dinov2": SMALL,
    "resnet": {"embedding_size": 8, "hidden_sizes": [16], "depths": [1]},
    "clip": TWO_TOWERS,
    "siglip": TWO_TOWERS,
}


def write_encoder(name, folder, seed=0, builder=transformers.AutoModel.from_config):
    torch.manual_seed(seed)
    if name in TEXT_FAMILIES:
        words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *WORDS, "query", ":"]
        transformers.BertTokenizer({word: number for number, word in enumerate(words)}).save_pretrained(folder)
        config = transformers.AutoConfig.for_model(name, vocab_size=len(words) + 1, **TEXT_FAMILIES[name])
    else:
        transformers.ImageProcessingMixin(image_mean=[0.5] * 3, image_std=[0.25] * 3, size=64).save_pretrained(folder)
        config = transformers.AutoConfig.for_model(name, **FACE_FAMILIES[name])
    builder(config).save_pretrained(folder)
    return str(folder)


def save_model(model, data, folder):
    SavedModel(model, data.classes, data.kind).save(folder)


def write_json(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


@pytest.mark.parametrize("name", [*TEXT_FAMILIES, *FACE_FAMILIES, "t5 without a decoder"])
def test_tuning_changes_the_vectors_and_saving_does_not(name, tmp_path):
    builder = transformers.T5EncoderModel if " " in name else transformers.AutoModel.from_config
    data, kind = (PICTURES, "faces") if name in FACE_FAMILIES else (REVIEWS, "text")
    encoder = find_encoder(write_encoder(name.split()[0], tmp_path / "encoder", builder=builder), kind)
    model = FineTunedClassifier(encoder, 1, learning_rate=3e-3, random_state=0).fit(data.X, data.y)
    rows = data.X[:5] if kind == "faces" else [*data.X[:5], "longer than the net can take " * 100]
    tuned = model.encoder_.embed(rows)
    assert np.abs(tuned - encoder.embed(rows)).max() > 0.02

    save_model(model, data, tmp_path / "model")
    shutil.rmtree(tmp_path / "encoder")
    np.testing.assert_array_equal(load_model(tmp_path).estimator.encoder_.embed(rows), tuned)


@pytest.mark.parametrize(
    ("settings", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}, lambda states: states.mean(0)),
        ({"pooling_mode_max_tokens": True}, lambda states: states.amax(0)),
        ({"pooling_mode": "lasttoken"}, lambda states: states[-1]),
    ],
)
def test_a_model_is_pooled_and_prompted_in_its_own_way_and_still_is_once_saved(settings, pool, tmp_path):
    folder = Path(write_encoder("bert", tmp_path / "tiny-e5"))
    write_json(folder / "modules.json", [{"path": "pooler", "type": "sentence_transformers.models.Pooling"}])
    write_json(folder / "pooler/config.json", settings)
    save_model(FrozenClassifier(find_encoder(str(folder), "text")).fit(TEXTS, LABELS), REVIEWS, tmp_path / "model")
    vector, _ = load_model(tmp_path).estimator.encoder_.embed(["good food", "a longer text makes padding"])
    ids = transformers.AutoTokenizer.from_pretrained(folder)("query: good food", return_tensors="pt")
    expected = pool(transformers.AutoModel.from_pretrained(folder)(**ids).last_hidden_state[0].detach())
    np.testing.assert_allclose(vector, expected, atol=0.02)


@pytest.mark.parametrize(
    ("settings", "prefix"),
    [
        ({"prompts": {"query": "Search for: ", "Classification": "Classify: "}}, "Classify: "),
        ({"prompts": {"plain": "Text: "}, "default_prompt_name": "plain"}, "Text: "),
        ({"prompts": {"query": "query: ", "passage": "passage: "}}, "query: "),
        ({"prompts": {"query": "Search for: "}, "default_prompt_name": None}, ""),
    ],
)
def test_the_prefix_is_the_one_that_the_model_states_for_classifying(settings, prefix, tmp_path):
    write_json(tmp_path / "config_sentence_transformers.json", settings)
    assert find_encoder(write_encoder("bert", tmp_path), "text").prefix == prefix


def test_saved_weights_that_have_changed_are_named_as_damaged(tmp_path):
    encoder = find_encoder(write_encoder("bert", tmp_path / "encoder"), "text")
    save_model(FrozenClassifier(encoder).fit(TEXTS, LABELS), REVIEWS, tmp_path / "model")
    weights = tmp_path / "model/encoder0/model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-5000] + bytes(5000))
    with pytest.raises(InputError, match="encoder0 is damaged"):
        load_model(tmp_path)


def test_a_folder_that_would_give_random_vectors_is_refused(tmp_path):
    config = Path(write_encoder("bert", tmp_path)) / "config.json"
    write_json(config, json.loads(config.read_text()) | {"num_hidden_layers": 2})
    with pytest.raises(InputError, match="lacks weights such as encoder.layer.1"):
        find_encoder(str(tmp_path), "text")
    Path(write_encoder("bert", tmp_path), "tokenizer.json").unlink()
    with pytest.raises(InputError, match="vocabulary is missing"):
        find_encoder(str(tmp_path), "text")


@pytest.mark.parametrize(
    ("settings", "side"),
    [
        ({"size": {"height": 64, "width": 64}}, 64),
        ({"size": {"shortest_edge": 64}, "crop_size": {"height": 32, "width": 32}}, 32),
        ({}, 224),
    ],
)
def test_a_face_is_seen_at_the_models_own_size_unless_another_is_given(settings, side, tmp_path):
    folder = write_encoder("siglip", tmp_path)
    write_json(tmp_path / "preprocessor_config.json", settings | {"image_mean": [0.5] * 3, "image_std": [0.5] * 3})
    assert find_encoder(folder, "faces").image_side == side
    assert find_encoder(folder, "faces", image_side=48).image_side == 48


def test_auto_is_an_encoder_of_the_datas_language_or_of_faces():
    english, arabic = text_datasets(["demo-english", "demo-arabic"])
    french = replace(english, X=np.array(["Le service est très lent, et on a attendu une heure."] * 320, dtype=object))
    assert "siglip" in good_encoder([PICTURES]) and good_encoder([english]) == "intfloat/e5-base-v2"
    assert all("multilingual" in good_encoder(each) for each in ([arabic], [french], [english, arabic]))


def test_a_saved_encoder_is_read_once_for_any_number_of_batches(tmp_path):
    encoder = find_encoder(write_encoder("bert", tmp_path / "encoder"), "text")
    save_model(FrozenClassifier(encoder).fit(TEXTS, LABELS), REVIEWS, tmp_path / "model")
    model = load_model(tmp_path)
    shutil.rmtree(tmp_path / "model")
    assert [model.predict([text])[0] for text in TEXTS[:3]] == list(LABELS[:3])


def test_an_old_transformers_is_refused(monkeypatch):
    monkeypatch.setattr("evosent.models.encoder.version", lambda name: "5.4.0")
    with pytest.raises(InputError, match="5.5 or newer"):
        find_encoder("any", "text")


@pytest.mark.parametrize("tuned", [False, True], ids=["frozen", "fine-tuned"])
@pytest.mark.parametrize("name", ["bert", "vit", "resnet"])
def test_it_learns_refits_alike_and_is_saved_whole(name, tuned, tmp_path):
    data = REVIEWS if name == "bert" else PICTURES
    encoder = find_encoder(write_encoder(name, tmp_path / "encoder"), "text" if name == "bert" else "faces")
    model = FineTunedClassifier(encoder, 8, learning_rate=3e-3) if tuned else FrozenClassifier(encoder)
    probabilities = model.set_params(random_state=0).fit(data.X[20:], data.y[20:]).predict_proba(data.X[:20])
    assert np.mean(probabilities.argmax(axis=1) == data.y[:20]) >= 0.9
    np.testing.assert_array_equal(clone(model).fit(data.X[20:], data.y[20:]).predict_proba(data.X[:20]), probabilities)

    save_model(model, data, tmp_path / "model")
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
