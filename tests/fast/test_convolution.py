import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import evosent  # noqa: F401 (chooses Keras's backend)

# isort: split
import keras

from evosent.fast import convolution
from evosent.fast.convolution import FastConv2D, dft_convolution, direct_convolution
from evosent.fast.convolution_cost import dft_is_cheaper, dft_operations, direct_operations


def assert_same_as_stock(shape, *arguments, **options):
    rng = np.random.default_rng(0)
    fast, stock = FastConv2D(*arguments, **options), keras.layers.Conv2D(*arguments, **options)
    fast.build(shape)
    stock.build(shape)
    weights = [rng.normal(size=weight.shape) for weight in stock.weights]
    maps, upstream = rng.normal(size=shape), rng.normal(size=stock.compute_output_shape(shape))
    results = []
    for layer in (fast, stock):
        layer.set_weights(weights)
        inputs = keras.ops.convert_to_tensor(maps, "float32").requires_grad_()
        outputs = layer(inputs)
        outputs.backward(keras.ops.convert_to_tensor(upstream, "float32"))
        results.append([outputs, inputs.grad, *(weight.value.grad for weight in layer.weights)])
    for ours, theirs in zip(*results, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=2e-5 * theirs.abs().max().item())


@pytest.mark.parametrize("by_dft", [True, False])
@pytest.mark.parametrize(
    ("side", "size"),
    [
        (12, 1),
        (12, 2),
        (12, 3),
        (7, 4),
        (12, 12),
        (12, 16),
        (12, 21),
        (6, 11),
        (6, 12),
        (6, 13),
        (3, 16),
        (1, 4),
        (48, 15),
    ],
)
def test_both_routes_give_the_outputs_and_gradients_of_conv2d(monkeypatch, by_dft, side, size):
    monkeypatch.setattr(convolution, "dft_is_cheaper", lambda *shape: by_dft)
    assert_same_as_stock((2, side, side, 3), 4, size, padding="same")


@pytest.mark.parametrize(
    "options",
    [{"use_bias": False}, {"activation": "tanh"}, {"strides": 2}, {"padding": "valid"}, {"dilation_rate": 2}],
    ids=str,
)
def test_other_settings_of_conv2d_still_hold(monkeypatch, options):
    monkeypatch.setattr(convolution, "dft_is_cheaper", lambda *shape: True)
    assert_same_as_stock((2, 8, 8, 1), 2, 3, **{"padding": "same"} | options)


def test_oblong_maps_and_filters():
    assert_same_as_stock((2, 8, 6, 40), 40, 7, padding="same")
    assert_same_as_stock((2, 8, 8, 40), 40, (7, 5), padding="same")


@pytest.mark.parametrize(("shape", "by_dft"), [((12, 16, 101, 101), True), ((48, 3, 16, 16), False)])
def test_the_layer_takes_the_route_with_fewer_operations(shape, by_dft):
    side, size, channels, filters = shape
    assert dft_is_cheaper(*shape) == by_dft
    with FlopCounterMode(display=False) as counter:
        FastConv2D(filters, size, padding="same")(np.ones((1, side, side, channels), np.float32))
    assert (torch.ops.aten.convolution not in counter.get_flop_counts()["Global"]) == by_dft


@pytest.mark.parametrize(("side", "size"), [(12, 16), (24, 5)])
def test_the_formulas_count_what_torch_counts(side, size):
    shape, batch = (side, size, 6, 8), 4
    routes = {dft_convolution: dft_operations(*shape, batch), direct_convolution: direct_operations(*shape)}
    for convolve, expected in routes.items():
        maps = torch.ones(side, side, batch, 6, requires_grad=True)
        with FlopCounterMode(display=False) as counter:
            convolve(maps, torch.ones(size, size, 6, 8, requires_grad=True), None).sum().backward()
        assert counter.get_total_flops() == batch * expected
