"""A Keras LSTM layer run on texts laid end to end, so that little or no work is spent on padding.

Tokens are packed step by step: every text's first, then every text's second, and so on, with the longest text first.
"""

from typing import Any

import keras
import numpy as np
import torch

from evosent.models.texts.tokens import owners, positions
from evosent.models.training import tensor

# Torch's fused LSTM has to pad, but costs less a step. That pays on a GPU or with few units, while padding is modest.
FUSED_UNITS, FUSED_PADDING = 64, 4


def lstm_states(layer: keras.layers.LSTM, inputs: torch.Tensor, lengths: np.ndarray, at: np.ndarray) -> torch.Tensor:
    """The layer's state at the tokens numbered `at`. `inputs` has a row for each token of each text in turn."""
    weights = [weight.value for weight in layer.cell.weights]
    step, text = positions(lengths), owners(lengths)
    n_slots = int(lengths.max()) * len(lengths)
    if (inputs.is_cuda or layer.units <= FUSED_UNITS) and n_slots <= FUSED_PADDING * len(inputs):
        place = step * len(lengths) + text
        padded = inputs.new_zeros(n_slots, inputs.shape[1]).index_copy(0, tensor(place).long(), inputs)
        states = _fused(padded.view(-1, len(lengths), inputs.shape[1]), *weights).flatten(end_dim=1)
    else:
        sizes, rank = np.bincount(step), np.argsort(np.argsort(-lengths, kind="stable"))
        place = (np.cumsum(sizes) - sizes)[step] + rank[text]
        kernel, recurrent, bias = weights
        packed = inputs.index_select(0, tensor(np.argsort(place)))
        states = Recurrence.apply(packed, torch.cat([recurrent, kernel, bias[None]]), sizes.tolist())
    return states.index_select(0, tensor(place[at]))


def final_state(layer: keras.layers.LSTM, inputs: torch.Tensor, lengths: np.ndarray) -> torch.Tensor:
    return lstm_states(layer, inputs, lengths, at=np.cumsum(lengths) - 1)


def _fused(padded: torch.Tensor, kernel: torch.Tensor, recurrent: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    start = padded.new_zeros(1, padded.shape[1], len(recurrent))
    weights = [kernel.T.contiguous(), recurrent.T.contiguous(), bias, torch.zeros_like(bias)]
    return torch.lstm(padded, (start, start), weights, True, 1, 0.0, torch.is_grad_enabled(), False, False)[0]


class Recurrence(torch.autograd.Function):
    """Equations 1 to 5 with one matrix product a step each way, and one more for all the weights' gradient."""

    @staticmethod
    def forward(ctx: Any, inputs: torch.Tensor, weights: torch.Tensor, sizes: list[int]) -> torch.Tensor:
        n_tokens, units = len(inputs), weights.shape[1] // 4
        seen = inputs.new_empty(n_tokens, len(weights))  # what a step sees: the state before it, its input and a 1
        seen[:, units:-1], seen[:, -1] = inputs, 1
        gates = inputs.new_empty(n_tokens, 4 * units)
        cells, squashed, states = (inputs.new_empty(n_tokens, units) for _ in range(3))
        # tanh(x) = 2 sigmoid(2x) - 1, so one sigmoid serves all four gates, and it is much the faster function.
        doubled = weights.clone()
        doubled[:, 2 * units : 3 * units] *= 2
        c_before, h_before = inputs.new_zeros(2, sizes[0], units)
        minus_one = inputs.new_tensor(-1)
        steps = _steps(sizes, seen, seen[:, :units], gates, *gates.chunk(4, 1), cells, squashed, states)
        for size, z, z_state, all_gates, i, f, g, o, c, tanh_c, h in steps:
            z_state.copy_(h_before[:size])
            torch.mm(z, doubled, out=all_gates).sigmoid_()
            torch.add(minus_one, g, alpha=2, out=g)
            torch.mul(f, c_before[:size], out=c).addcmul_(i, g)
            torch.add(minus_one, torch.add(c, c, out=tanh_c).sigmoid_(), alpha=2, out=tanh_c)
            c_before, h_before = c, torch.mul(o, tanh_c, out=h)
        ctx.save_for_backward(weights, seen, gates, cells, squashed)
        ctx.sizes = sizes
        return states

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, d_states: torch.Tensor) -> tuple:
        weights, seen, gates, cells, squashed = ctx.saved_tensors
        sizes, units = ctx.sizes, cells.shape[1]
        through_sigmoid, through_tanh = torch.ops.aten.sigmoid_backward.grad_input, torch.ops.aten.tanh_backward
        d_inputs = seen.new_empty(len(seen), len(weights) - units - 1)
        # A text that ends at this step starts from these zeros, since later steps fill only the rows above it.
        d_seen, d_cells = seen.new_zeros(sizes[0], len(weights) - 1), seen.new_zeros(sizes[0], units)
        earlier_cells = [torch.zeros_like(d_cells), *cells.split(sizes)]
        backwards = weights[:-1].T
        steps = _steps(sizes, gates, *gates.chunk(4, 1), squashed, d_states, d_inputs)
        for step, (size, d_gates, i, f, g, o, tanh_c, d_output, d_x) in reversed(list(enumerate(steps))):
            d_z = d_seen[:size]
            d_h = d_z[:, :units] + d_output
            d_c = through_tanh(d_h * o, tanh_c).add_(d_cells[:size])
            torch.mul(d_c, f, out=d_cells[:size])
            d_i, d_g = d_c * g, d_c * i
            # Each gate's gradient takes the gate's place.
            through_sigmoid(d_i, i, grad_input=i)
            through_sigmoid(d_c.mul_(earlier_cells[step][:size]), f, grad_input=f)
            through_tanh.grad_input(d_g, g, grad_input=g)
            through_sigmoid(d_h.mul_(tanh_c), o, grad_input=o)
            d_x.copy_(torch.mm(d_gates, backwards, out=d_z)[:, units:])
        return d_inputs, seen.T @ gates, None


def _steps(sizes: list[int], *packed: torch.Tensor) -> zip:
    """Each step's size, with its rows of each tensor."""
    return zip(sizes, *(rows.split(sizes) for rows in packed), strict=True)
