import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from evosent import InputError, build_cnn
from evosent.models import OUR_CHANGES, CNNClassifier
from evosent.nets import face_cnn, face_training
from evosent.nets.face_training import logits, measure_normalisation
from evosent.nets.training import tensor, torch_session, trainable

# isort: split
import keras

STOCK_LAYERS = {
    "FastConv2D": keras.layers.Conv2D,
    "FastDropout": keras.layers.Dropout,
    "FastMaxPooling2D": keras.layers.MaxPooling2D,
    "FusedBatchNormalization": keras.layers.BatchNormalization,
}
LABELS = np.array(["high", "low", "middle"])


def bars(n, n_classes=2, seed=0):
    """Noise with a bright bar whose height is the label."""
    codes = np.arange(n) % n_classes
    images = np.random.default_rng(seed).integers(0, 120, (n, 48, 48), np.uint8)
    for image, code in zip(images, codes, strict=True):
        image[[4, 36, 20][code] :][:8] += 120
    return images, LABELS[codes]


def small(**settings):
    defaults = {"filter_sizes": (3, 2, 3), "filter_counts": (4, 4, 4), "epochs": 1, "batch_size": 8, "random_state": 0}
    return CNNClassifier(**defaults | settings)


def test_the_net_is_the_papers_and_takes_raw_images():
    net = build_cnn((3, 4, 16), (33, 98, 101))
    convolutions = 9 * 33 * (1 + 33) + 16 * 98 * (33 + 98) + 256 * 101 * (98 + 101) + 2 * (33 + 98 + 101)
    assert net.count_params() == convolutions + (6 * 6 * 101 + 1) * 64 + 65 * 2
    images = bars(2)[0]
    probabilities = net.predict(images, verbose=0)
    np.testing.assert_allclose(probabilities.sum(axis=1), [1, 1], rtol=1e-5)
    np.testing.assert_array_equal(net.predict(images[..., None], verbose=0), probabilities)


@pytest.mark.parametrize("options", [{}, {"regularised": True}, {"improved": True}], ids=str)
def test_a_training_step_matches_stock_layers(options, monkeypatch):
    images, results = tensor(bars(6)[0][..., None].astype(np.float32)), []
    for replaced in ({}, STOCK_LAYERS):
        for name, layer in replaced.items():
            monkeypatch.setattr(face_cnn, name, layer)
        with torch_session(0):
            net = build_cnn((2, 3, 14), (3, 8, 8), **options)
            scores = logits(net, images, training=True, dropout=False)
            scores[:, 0].sum().backward()
            results.append([scores, *(weight.grad for weight in trainable(net)), logits(net, images, training=False)])
    for ours, theirs in zip(*results, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-3 * theirs.abs().max().item())


def test_keras_can_train_the_net_by_itself():
    images, labels = bars(16)
    with torch_session(0):
        net = build_cnn((3, 9), (8, 8), regularised=True)
        net.compile("adam", "sparse_categorical_crossentropy")
        losses = net.fit(images, (labels == "low").astype(int), epochs=4, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2


def test_normalisation_is_measured_over_all_the_batches():
    images = tensor(bars(16)[0][..., None].astype(np.float32))
    net = build_cnn((3,), (4,), regularised=True)
    [normalisation] = [layer for layer in net.layers if isinstance(layer, keras.layers.BatchNormalization)]
    measure_normalisation(net, (images[:8], images[8:] / 4))
    maps = keras.Model(net.input, normalisation.input)(torch.cat([images[:8], images[8:] / 4]))
    torch.testing.assert_close(normalisation.moving_mean.value, maps.mean((0, 1, 2)), rtol=1e-3, atol=1e-6)
    assert normalisation.momentum == 0.99


def test_the_papers_recipe_leaves_the_moving_statistics_as_keras_does():
    net = small(validation_fraction=0).fit(*bars(32)).net_
    variances = [layer.moving_variance.numpy() for layer in net.layers if hasattr(layer, "moving_variance")]
    assert np.min(variances) >= 0.99**4 - 1e-6  # four steps from their start at 1


def test_dropout_drops_its_share_and_keeps_the_mean():
    with torch_session(0):
        dropped = face_cnn.FastDropout(0.2)(torch.ones(8, 48, 48, 5), training=True)
    assert (dropped == 0).float().mean() == pytest.approx(0.2, abs=0.01)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_each_of_our_changes_can_be_left_out():
    images, labels = bars(16)
    answers = [
        small(recipe="improved", without=each).fit(images, labels).predict_proba(images).tobytes()
        for each in [[], *zip(OUR_CHANGES, strict=True)]
    ]
    assert len(set(answers)) == 5


@pytest.mark.parametrize("settings", [{"regularised": False}, {"recipe": "improved", "scale": 0.5}], ids=str)
def test_learns_three_classes_and_reloads(settings, tmp_path):
    model = small(epochs=4, filter_counts=(8, 8, 8), **settings).fit(*bars(96, 3))
    images, labels = bars(30, 3, seed=1)
    assert model.score(images, labels) > 0.9
    probabilities = model.predict_proba(images)
    np.testing.assert_allclose(model.predict_proba(images[:1]), probabilities[:1], atol=1e-5)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(images), probabilities)
    model.net_.save(tmp_path / "net.keras")
    model.net_ = keras.saving.load_model(tmp_path / "net.keras", safe_mode=True)
    np.testing.assert_array_equal(model.predict_proba(images), probabilities)


@pytest.mark.parametrize("recipe", ["paper", "improved"])
def test_the_seed_decides_the_net(recipe):
    images, labels = bars(20)
    first, again, other = (
        clone(small(recipe=recipe, random_state=seed)).fit(images, labels).predict_proba(images) for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_stops_early_and_ends_on_its_last_epoch():
    images, labels = bars(32)
    model = small(epochs=20, patience=2, regularised=False).fit(images, labels, images, labels[::-1])  # learning hurts
    losses = model.history_["validation_loss"]
    assert len(losses) == losses.argmin() + 3 < 20
    loss = -np.log(model.predict_proba(images)[np.arange(32), np.arange(1, 33) % 2]).mean()
    assert loss == pytest.approx(losses.iloc[-1], rel=0.01)


def test_short_epochs_see_every_image_before_any_twice(monkeypatch):
    seen = []
    monkeypatch.setattr(face_training, "augment", lambda images, rng: seen.append(images[:, 0, 0, 0]) or images)
    images, labels = bars(24)
    images[:, 0, 0] = range(24)
    small(recipe="improved", epochs=4, images_per_epoch=6).fit(images, labels)
    assert sorted(torch.cat(seen).tolist()) == list(range(24))


def test_augmentation_mirrors_about_half_and_moves_little():
    images = torch.zeros(200, 48, 48, 1)
    images[:, 22:26, 10:14] = 255
    spots = face_training.augment(tensor(images), np.random.default_rng(0))[..., 0].flatten(1).argmax(1)
    rows, columns = np.divmod(spots.cpu().numpy(), 48)
    assert 0.35 < np.mean(columns > 24) < 0.65
    assert rows.std() > 1
    assert np.abs(rows - 23.5).max() < 10 and np.abs(np.abs(columns - 23.5) - 12).max() < 10


def test_the_improved_recipe_gives_a_face_and_its_mirror_image_the_same_answer():
    images, labels = bars(8)
    model = small(recipe="improved").fit(images, labels)
    np.testing.assert_allclose(model.predict_proba(images), model.predict_proba(images[:, :, ::-1]))


def test_operations_are_counted_as_by_hand():
    assert CNNClassifier((1,), (2,)).image_operations() == 6 * 48**2 * (2 + 4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"filter_sizes": (3, 3)}, "one number each"),
        ({"filter_sizes": 3}, "filter_sizes"),
        ({"filter_sizes": (3, 0, 3)}, "filter_sizes cannot be"),
        ({"filter_counts": (3, 2.5, 3)}, "filter_counts cannot be"),
        ({"epochs": 0}, "epochs"),
        ({"images_per_epoch": 0.5}, "images_per_epoch"),
        ({"recipe": "improve"}, "Did you mean 'improved'"),
        ({"scale": 0.3}, "scale"),
        ({"validation_fraction": 1}, "validation_fraction"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        small(**settings).fit(*bars(8))


def test_bad_images_are_named():
    images, labels = bars(8)
    for bad in (images[:, :40], images.reshape(8, -1), np.stack([images] * 3, -1), ["text"] * 8, images[:0]):
        with pytest.raises(InputError, match="grey images"):
            small().fit(bad, labels)
    for bad in (images / 255, images * 300.0, images * np.nan):
        with pytest.raises(InputError, match="0 to 255"):
            small().fit(bad, labels)
    with pytest.raises(NotFittedError):
        small().predict(images)


def test_planning_a_search_imports_no_net():
    code = """
import sys
from sklearn.base import clone
from evosent import GeneticCNNClassifier
assert clone(GeneticCNNClassifier()).expected_seconds(9600, 2400) > 0
assert not {"keras", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
