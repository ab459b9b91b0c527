from typing import get_args

import numpy as np
import pytest
import torch

from evosent import InputError
from evosent.fast import lstm
from evosent.fast.lstm import FastLSTM
from evosent.fast.rmsprop import FastEmbedding, RMSprop
from evosent.models import EFANClassifier, SequenceClassifier
from evosent.models.cnn_lstm import Architecture
from evosent.models.efan import FARTHEST, NONE, distances_to_nearest, views
from evosent.nets import cnn_lstm, text_training
from evosent.nets.text_training import keras, prediction_batches, training_batches
from evosent.nets.training import tensor, torch_session, trainable
from evosent.text import any_language_cleanser

ARCHITECTURES = get_args(Architecture)
TEXTS = ["a good film", "a very bad film , not good", "", "bad", "good plot and a good cast and very good film"] * 2
LABELS = [1, 0, 0, 0, 1] * 2


def small(architecture="cnn-lstm", epochs=1, **settings):
    sizes = {"embedding_size": 5, "filters": 6, "lstm_units": 7}
    return SequenceClassifier(
        architecture, epochs, cleanser=any_language_cleanser(), random_state=0, **sizes | settings
    )


@pytest.mark.parametrize(
    "model",
    [*map(small, ARCHITECTURES), small(kernel_size=4, pool_size=3), EFANClassifier(1, random_state=0)],
    ids=[*ARCHITECTURES, "other widths", "efan"],
)
def test_padding_changes_no_prediction(model):
    model.fit(TEXTS, LABELS)
    rng = np.random.default_rng(0)  # large weights, so that any difference shows
    model.net_.set_weights([rng.normal(0, 0.4, weight.shape) for weight in model.net_.weights])
    for length in 0, 17:
        stock = model.net_.predict_on_batch(model.encode(TEXTS).padded(length))
        np.testing.assert_allclose(model.predict_proba(TEXTS), stock, atol=1e-5)


def test_the_default_net_is_table_2():
    net = SequenceClassifier(epochs=1).fit(["كتاب رائع", "كتاب ممل"], [1, 0]).net_
    shapes = [(5, 32), (3, 32, 64), (64,), (64, 1200), (300, 1200), (1200,), (300, 2), (2,)]
    assert [tuple(weight.shape) for weight in net.weights] == shapes
    assert net.get_layer("dropout").rate == 0.7


@pytest.mark.parametrize(
    "mask", [None, [[1, 1, 1, 0], [1, 0, 0, 0], [1] * 4], [[0, 0, 1, 1], [1, 0, 1, 0], [0] * 4]], ids=str
)
@pytest.mark.parametrize(
    "options", [{}, {"go_backwards": True}, {"return_sequences": True}, {"activation": "relu"}], ids=str
)
def test_the_fused_lstm_gives_the_outputs_and_gradients_of_kerass(mask, options):
    with torch_session(0):
        x, results = tensor(torch.randn(3, 4, 6)).requires_grad_(), []
    for kind in (FastLSTM, keras.layers.LSTM):
        with torch_session(0):
            layer = kind(5, bias_initializer="random_normal", **options)
            outputs = layer(x, mask=None if mask is None else tensor(mask).bool())
        results.append([outputs, *torch.autograd.grad(outputs.square().sum(), [x, *trainable(layer)])])
    torch.testing.assert_close(*results)


def test_in_bfloat16_the_lstm_trains_to_nearly_the_same_net(monkeypatch):
    answers = []
    for has_bfloat16 in (False, True):
        monkeypatch.setattr(lstm, "has_bfloat16", lambda device, answer=has_bfloat16: answer)
        answers.append(small("lstm", 5).fit(TEXTS, LABELS).predict_proba(TEXTS))
    assert 0 < np.abs(answers[0] - answers[1]).max() < 0.01


def test_a_layer_added_to_the_keras_model_is_trained_and_changes_the_answers(monkeypatch):
    plain, dropout = small().fit(TEXTS, LABELS), keras.layers.Dropout
    added = keras.layers.Dense(7, "tanh", bias_initializer="zeros")
    monkeypatch.setattr(cnn_lstm.layers, "Dropout", lambda *a, **k: lambda x: dropout(*a, **k)(added(x)))
    assert not np.allclose(small().fit(TEXTS, LABELS).predict_proba(TEXTS), plain.predict_proba(TEXTS))
    assert added.bias.numpy().any()


def unmasked_net(n_ids, n_classes, last="softmax"):
    layers = [keras.layers.Embedding(n_ids, 8), keras.layers.Conv1D(8, 5), keras.layers.GlobalAveragePooling1D()]
    return keras.Sequential([*layers, keras.layers.Dense(n_classes, last)])


def test_a_users_own_net_learns_and_no_answer_depends_on_its_neighbours():
    model = small(unmasked_net, 30, learning_rate=0.02).fit(TEXTS, LABELS)
    assert model.score(TEXTS, LABELS) == 1
    alone = np.vstack([model.predict_proba([text]) for text in TEXTS])
    np.testing.assert_allclose(model.predict_proba([*TEXTS, "film " * 90])[:-1], alone, atol=1e-6)
    with pytest.raises(InputError, match="must end in a softmax"):
        small(lambda *sizes: unmasked_net(*sizes, last=None)).fit(TEXTS, LABELS)


def test_cutting_a_batch_to_spare_padding_changes_no_step(monkeypatch):
    whole = small(epochs=3, dropout=0).fit(TEXTS, LABELS).predict_proba(TEXTS)
    monkeypatch.setattr(text_training, "TOKENS_AT_ONCE", 4)
    np.testing.assert_allclose(small(epochs=3, dropout=0).fit(TEXTS, LABELS).predict_proba(TEXTS), whole, atol=1e-3)


def test_lazy_rmsprop_follows_keras_for_rare_and_common_words():
    rng = np.random.default_rng(0)
    kinds = (FastEmbedding, keras.layers.Embedding)
    ours, stock = (keras.Sequential([keras.Input((1,)), kind(30, 2)]) for kind in kinds)
    ours.layers[0].has_sparse_gradient = True
    stock.set_weights(ours.get_weights())
    scales = [keras.Variable(np.ones(2, "float32")) for _ in range(2)]
    optimizer, reference = RMSprop([*trainable(ours), scales[0].value]), keras.optimizers.RMSprop()
    for _ in range(40):
        ids, pull = rng.geometric(0.2, 6) % 30, tensor(rng.normal(0, 1e-3, (6, 2)).astype("float32"))
        optimizer.zero_grad()
        ((ours.layers[0](ids) + scales[0].value) * pull).sum().backward()
        optimizer.step()
        loss = ((stock.layers[0](ids) + scales[1].value) * pull).sum()
        gradients = torch.autograd.grad(loss, [*trainable(stock), scales[1].value])
        with torch.no_grad():
            reference.apply(list(gradients), [*stock.trainable_weights, scales[1]])
    np.testing.assert_allclose(ours.get_weights(), stock.get_weights(), atol=1e-6)
    np.testing.assert_allclose(scales[0].numpy(), scales[1].numpy(), atol=1e-5)


def test_batches_cover_each_row_once_pad_little_and_lean_to_no_class():
    rng, codes = np.random.default_rng(0), np.arange(3200) % 2
    lengths = rng.geometric(1 / np.where(codes, 40, 50))
    epochs = [training_batches(lengths, codes, 32, rng) for _ in range(2)]
    assert sorted(np.concatenate(epochs[0])) == list(range(3200))
    assert {codes[rows].sum() for rows in epochs[0]} == {16}
    assert sum(32 * lengths[rows].max() for rows in epochs[0]) < 1.4 * lengths.sum()
    assert not {tuple(sorted(rows)) for rows in epochs[0]} & {tuple(sorted(rows)) for rows in epochs[1][:20]}


def test_one_huge_review_pads_no_other():
    *others, (huge, _) = prediction_batches(np.append(100_000, np.full(2000, 30)))
    assert list(huge) == [0] and {width for _, width in others} == {32}
    texts = [*TEXTS, "film " * 100_000 + "finale"]
    model = small("cnn").fit(texts, [*LABELS, 1])
    assert len(model.encode(texts).ids) == len(model.encode(TEXTS).ids) + 100_001


def test_only_max_words_cuts_a_text():
    model = small(max_words=2).fit(TEXTS, LABELS)
    assert model.vocabulary_.words == ["a", "good", "very", "bad", "plot"]
    np.testing.assert_allclose(*model.predict_proba(["a good", "a good bad bad"]), atol=1e-7)


def test_validation_rows_only_draw_curves_when_the_last_epoch_is_kept():
    plain, watched = small(epochs=2).fit(TEXTS, LABELS), small(epochs=2).fit(TEXTS, LABELS, ["new film"], [1])
    np.testing.assert_array_equal(plain.predict_proba(TEXTS), watched.predict_proba(TEXTS))
    assert "validation_accuracy" in watched.history_ and "validation_accuracy" not in plain.history_


def test_the_most_accurate_epoch_is_kept():
    opposite = 1 - np.array(LABELS)  # so that learning makes validation worse
    model = small("cnn", 40, keep="accuracy", batch_size=2, dropout=0).fit(TEXTS, LABELS, TEXTS, opposite)
    curve = model.history_["validation_accuracy"]
    assert model.score(TEXTS, opposite) == curve.max() > curve.iloc[-1]
    assert model.summary_["epoch"] == curve.idxmax() + 1


def test_efan_attends_to_nouns_and_to_the_lexicons_words():
    model = EFANClassifier(1).fit(TEXTS, LABELS)
    seen = views(model.encode(["The battery is terrible"]).ids)
    assert {view: list(np.flatnonzero(mask)) for view, mask in seen.items()} == {
        "context": [0, 1, 2, 3],
        "target": [1],
        "sentiment": [3],
    }
    assert model.encode([""]).ids.tolist() == [[NONE] * 4]


def test_distances_to_a_target_stay_within_a_text():
    is_target = np.array([0, 1, 0, 0, 0, 1] + [0, 0] + [1, 0], dtype=bool)
    distances = distances_to_nearest(is_target, np.array([6, 2, 0, 2]))
    assert list(distances) == [1, 0, 1, 2, 1, 0] + [FARTHEST, FARTHEST] + [0, 1]
