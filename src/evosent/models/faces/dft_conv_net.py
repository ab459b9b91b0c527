"""A same-padded convolution that goes through the discrete Fourier transform when that is cheaper.

Convolving is multiplying spectra, which costs the same for any filter size. At these sizes a DFT is fastest as a
matrix product, and the result differs from the direct one only by rounding.
"""

from functools import lru_cache

import keras
import numpy as np
import torch
from torch.nn import functional

from evosent.models.faces.cnn_cost import dft_is_cheaper, dft_length, useful_size


@keras.saving.register_keras_serializable("evosent")
class FastConv2D(keras.layers.Conv2D):
    """`Conv2D` by the cheaper of two routes, when maps and filters are square and padding is "same"."""

    def call(self, inputs: torch.Tensor) -> torch.Tensor:
        side, size = inputs.shape[1], self.kernel_size[0]
        settings = (self.padding, self.data_format, self.strides, self.dilation_rate, self.groups)
        square = inputs.shape[2] == side and self.kernel_size[1] == size
        if not square or size == 1 or settings != ("same", "channels_last", (1, 1), (1, 1), 1):
            return super().call(inputs)
        kernel = useful_taps(keras.ops.convert_to_tensor(self.kernel), side)
        bias = keras.ops.convert_to_tensor(self.bias) if self.use_bias else None
        convolve = dft_convolution if dft_is_cheaper(side, *kernel.shape[1:]) else direct_convolution
        return self.activation(convolve(inputs, kernel, bias))


def useful_taps(kernel: torch.Tensor, side: int) -> torch.Tensor:
    size, useful = len(kernel), useful_size(side, len(kernel))
    first = (size - useful) // 2
    return kernel if useful == size else kernel[first : first + useful, first : first + useful]


def direct_convolution(maps: torch.Tensor, kernel: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """`maps` is (batch, row, column, channel) and `kernel` is (row, column, channel, filter), as in Keras."""
    if len(kernel) % 2 == 0:  # equation 4 asks for an odd total of padding, and the extra goes last
        maps = functional.pad(maps, (0, 0, 0, 1, 0, 1))
    weight = kernel.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
    outputs = functional.conv2d(maps.permute(0, 3, 1, 2), weight, bias, padding=(len(kernel) - 1) // 2)
    return outputs.permute(0, 2, 3, 1)


def dft_convolution(maps: torch.Tensor, kernel: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """The same as `direct_convolution`. Every step is a matrix product, so autograd gives the gradients."""
    batch, side, _, channels = maps.shape
    size, _, _, filters = kernel.shape
    map_across, map_down, kernel_across, kernel_down, back_up, back_across = _matrices(
        side, size, maps.dtype, maps.device
    )
    map_spectra = (map_across @ maps.permute(2, 1, 0, 3).reshape(side, -1)).view(-1, 2 * side, batch * channels)
    kernel_spectra = (kernel_across @ kernel.transpose(0, 1).reshape(size, -1)).view(-1, 2 * size, channels * filters)
    spectra = []
    # One horizontal frequency at a time, so that the whole spectrum need not pass through the cache at each step.
    for map_spectrum, kernel_spectrum in zip(map_spectra, kernel_spectra, strict=True):
        products = torch.bmm(
            (map_down @ map_spectrum).view(-1, batch, channels),
            (kernel_down @ kernel_spectrum).view(-1, channels, filters),
        )
        spectra.append(back_up @ products.view(-1, batch * filters))
    outputs = back_across @ torch.cat(spectra).view(-1, side * batch * filters)
    outputs = outputs.view(side, side, batch, filters).permute(2, 1, 0, 3).clone(memory_format=torch.contiguous_format)
    return outputs if bias is None else outputs.add_(bias)


@lru_cache(maxsize=32)
def _matrices(side: int, size: int, dtype: torch.dtype, device: torch.device) -> list[torch.Tensor]:
    """The transforms across and down for a map and for a filter, then their inverse, all in real numbers.

    Going down gives each complex number a + bi as a, b and a + b, for Gauss's trick: the three products ac, bd and
    (a + b)(c + d) hold all of (a + bi)(c + di). The inverse takes them apart again.
    """
    length = dft_length(side, size)
    half = np.arange(length // 2 + 1)  # real input: the other frequencies mirror these

    def transform(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        waves = np.exp(-2j * np.pi * np.outer(np.arange(length), positions) / length)
        across = np.stack([waves[half].real, waves[half].imag], axis=1).reshape(-1, len(positions))
        real, imaginary = np.hstack([waves.real, -waves.imag]), np.hstack([waves.imag, waves.real])
        return across, np.vstack([real, imaginary, real + imaginary])

    map_across, map_down = transform(np.arange(side))
    kernel_across, kernel_down = transform((size - 1) // 2 - np.arange(size))  # flipped, as Keras correlates
    real, imaginary, _ = np.split(map_down, 3)
    back_up = np.vstack([real - imaginary, -real - imaginary, imaginary]).T
    mirrored = np.where(2 * half % length == 0, 1, 2)
    back_across = map_across.T * np.repeat(mirrored, 2) / length**2
    matrices = (map_across, map_down, kernel_across, kernel_down, back_up, back_across)
    return [torch.tensor(np.ascontiguousarray(matrix), dtype=dtype, device=device) for matrix in matrices]
