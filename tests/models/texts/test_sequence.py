import numpy as np
import pytest
import torch

from evosent.models.texts import packed_lstm
from evosent.models.texts.batching import WORDS_PER_PREDICTION, prediction_batches, training_batches
from evosent.models.texts.efan import FARTHEST, NONE, EFANClassifier, distances_to_nearest
from evosent.models.texts.efan_net import views
from evosent.models.texts.rmsprop import RMSprop
from evosent.models.texts.sequence import ARCHITECTURES, SequenceClassifier
from evosent.models.texts.sequence_net import keras
from evosent.models.texts.text_net import embed
from evosent.models.training import tensor, torch_session, trainable
from evosent.text.cleansing import any_language_cleanser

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
def test_the_keras_model_agrees_however_much_it_is_padded(model):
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


@pytest.mark.parametrize("padding_allowed", [0, 100], ids=["packed", "fused"])
def test_lstm_states_and_gradients_equal_keras(padding_allowed, monkeypatch):
    monkeypatch.setattr(packed_lstm, "FUSED_PADDING", padding_allowed)
    lengths = np.array([3, 1, 6, 3])
    with torch_session(0):
        layer = keras.layers.LSTM(5, return_sequences=True, bias_initializer="random_normal")
        x, importance = tensor(torch.randn(13, 4)).requires_grad_(), tensor(torch.randn(13, 5))
        expected = torch.cat([layer(text[None])[0] for text in x.split(lengths.tolist())])
    ours = packed_lstm.lstm_states(layer, x, lengths, at=np.arange(13))
    torch.testing.assert_close(ours, expected)
    gradients = [torch.autograd.grad(states, [x, *trainable(layer)], importance) for states in (ours, expected)]
    torch.testing.assert_close(*gradients)


def test_lazy_rmsprop_follows_keras_for_rare_and_common_words():
    rng = np.random.default_rng(0)
    ours, stock = (keras.Sequential([keras.Input((1,)), keras.layers.Embedding(30, 2)]) for _ in range(2))
    stock.set_weights(ours.get_weights())
    scales = [keras.Variable(np.ones(2, "float32")) for _ in range(2)]
    optimizer, reference = RMSprop([*trainable(ours), scales[0].value]), keras.optimizers.RMSprop()
    for _ in range(40):
        ids, pull = rng.geometric(0.2, 6) % 30, tensor(rng.normal(0, 1e-3, (6, 2)).astype("float32"))
        optimizer.zero_grad()
        ((embed(ours.layers[0], ids) + scales[0].value) * pull).sum().backward()
        optimizer.step()
        loss = ((stock.layers[0](ids) + scales[1].value) * pull).sum()
        gradients = torch.autograd.grad(loss, [*trainable(stock), scales[1].value])
        with torch.no_grad():
            reference.apply(list(gradients), [*stock.trainable_weights, scales[1]])
    np.testing.assert_allclose(ours.get_weights(), stock.get_weights(), atol=1e-6)
    np.testing.assert_allclose(scales[0].numpy(), scales[1].numpy(), atol=1e-5)


def test_batches_cover_each_row_once_and_mix_nearby_lengths():
    lengths, rng = np.repeat([10, 15, 1000], 64), np.random.default_rng(0)
    epochs = [training_batches(lengths, 32, rng) for _ in range(2)]
    assert sorted(np.concatenate(epochs[0])) == list(range(192))
    assert {frozenset(lengths[rows]) for rows in epochs[0]} >= {frozenset([10, 15]), frozenset([1000])}
    assert not any(lengths[rows].min() < 1000 == lengths[rows].max() for rows in epochs[0])
    assert [lengths[rows].max() for rows in epochs[0]] != [lengths[rows].max() for rows in epochs[1]]


def test_one_huge_review_is_predicted_apart_and_pads_nothing():
    lengths = np.append(100_000, np.full(2000, 30))
    *others, huge = prediction_batches(lengths)
    assert list(huge) == [0]
    assert max(lengths[rows].sum() for rows in others) < WORDS_PER_PREDICTION + 30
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
