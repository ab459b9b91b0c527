"""An LSTM layer that runs as one fused kernel, where Keras on torch takes a dozen small steps for each word."""

from typing import Any

import keras
import torch

from evosent.devices import has_bfloat16


@keras.saving.register_keras_serializable("evosent")
class FastLSTM(keras.layers.LSTM):
    """It trains in bfloat16 where the processor has it. Settings that the kernel lacks go to `LSTM` itself."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.supports_masking = True

    def call(self, sequences: torch.Tensor, initial_state: Any = None, mask: Any = None, training: bool = False) -> Any:
        cell = self.cell
        is_plain = (cell.activation, cell.recurrent_activation) == (keras.activations.tanh, keras.activations.sigmoid)
        extras = [initial_state, cell.dropout, cell.recurrent_dropout, self.stateful, self.return_state]
        if not (is_plain and cell.use_bias) or any(extras) or (self.return_sequences and mask is not None):
            return super().call(sequences, initial_state, mask, training)
        if self.go_backwards:
            sequences, mask = sequences.flip(1), None if mask is None else mask.flip(1)
        if mask is None:
            states = self._states(sequences, training)
            return (states.transpose(0, 1) if self.return_sequences else states[-1]).to(sequences.dtype)
        if (mask[:, 1:] > mask[:, :-1]).any():  # the steps to skip go last, where they cannot touch the others
            sequences = sequences.take_along_dim((~mask).byte().argsort(dim=1, stable=True)[..., None], dim=1)
        lengths, rows = mask.sum(1), torch.arange(len(mask), device=mask.device)
        return self._states(sequences, training)[lengths - 1, rows].to(sequences.dtype) * (lengths > 0)[:, None]

    def _states(self, sequences: torch.Tensor, training: bool) -> torch.Tensor:
        """As (step, row, unit)."""
        dtype = torch.bfloat16 if training and has_bfloat16(sequences.device.type) else sequences.dtype
        kernel, recurrent, bias = (weight.value.to(dtype) for weight in self.cell.weights)
        weights = [kernel.T.contiguous(), recurrent.T.contiguous(), bias, torch.zeros_like(bias)]
        steps, start = sequences.transpose(0, 1).to(dtype).contiguous(), bias.new_zeros(1, len(sequences), self.units)
        return torch.lstm(steps, (start, start), weights, True, 1, 0.0, torch.is_grad_enabled(), False, False)[0]
