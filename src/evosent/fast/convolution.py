"""A same-padded convolution that goes through the discrete Fourier transform when that is cheaper.

Convolving is multiplying spectra, which costs the same for any filter size. At these sizes a DFT is fastest as a
matrix product, and the result differs from the direct one only by rounding.
"""

from functools import lru_cache

import keras
import numpy as np
import torch
from torch.nn import functional

from evosent.fast.convolution_cost import dft_is_cheaper, dft_length, useful_size

GROUP_BYTES = 2**21  # about what a core's own cache holds


@keras.saving.register_keras_serializable("evosent")
class FastConv2D(keras.layers.Conv2D):
    """`Conv2D` by the cheaper of two routes, when maps and filters are square and padding is "same"."""

    def call(self, inputs: torch.Tensor) -> torch.Tensor:
        side, size = inputs.shape[1], self.kernel_size[0]
        settings = (self.padding, self.data_format, self.strides, self.dilation_rate, self.groups)
        square = inputs.shape[2] == side and self.kernel_size[1] == size
        if not square or settings != ("same", "channels_last", (1, 1), (1, 1), 1):
            return super().call(inputs)
        device = inputs.device.type
        dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else inputs.dtype
        kernel = useful_taps(self.kernel.value, side).to(dtype)
        bias = self.bias.value.to(dtype) if self.use_bias else None
        convolve = dft_convolution if dft_is_cheaper(side, *kernel.shape[1:]) else direct_convolution
        return self.activation(by_image(convolve(by_pixel(inputs.to(dtype)), kernel, bias)))


def by_pixel(maps: torch.Tensor) -> torch.Tensor:
    """Keras's (image, row, column, channel) as (row, column, image, channel), the order that the DFT works in.

    Our layers all keep maps in this order in memory, so only the first of them has to copy.
    """
    return maps.permute(1, 2, 0, 3).contiguous()


def by_image(maps: torch.Tensor) -> torch.Tensor:
    return maps.permute(2, 0, 1, 3)


def useful_taps(kernel: torch.Tensor, side: int) -> torch.Tensor:
    size, useful = len(kernel), useful_size(side, len(kernel))
    first = (size - useful) // 2
    return kernel if useful == size else kernel[first : first + useful, first : first + useful]


def direct_convolution(maps: torch.Tensor, kernel: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """`maps` is (row, column, image, channel) and `kernel` is (row, column, channel, filter)."""
    if len(kernel) == 1:
        return functional.linear(maps, kernel[0, 0].T, bias)
    if len(kernel) % 2 == 0:  # equation 4 asks for an odd total of padding, and the extra goes last
        maps = functional.pad(maps, (0, 0, 0, 0, 0, 1, 0, 1))
    planes = maps.permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)
    weight = kernel.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
    return functional.conv2d(planes, weight, bias, padding=(len(kernel) - 1) // 2).permute(2, 3, 0, 1).contiguous()


def dft_convolution(maps: torch.Tensor, kernel: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """The same as `direct_convolution`. Every step is a matrix product, so autograd gives the gradients."""
    side, _, batch, channels = maps.shape
    size, _, _, filters = kernel.shape
    map_down, map_across, kernel_down, kernel_across, back_across, back_up = _matrices(
        side, size, maps.dtype, maps.device
    )
    map_spectra = (map_down @ maps.view(side, -1)).view(-1, 2 * side, batch * channels)
    kernel_spectra = (kernel_down @ kernel.reshape(size, -1)).view(-1, 2 * size, channels * filters)
    # A few vertical frequencies at a time, so that the whole spectrum need not pass through the cache at each step.
    each = len(map_across) * (batch * (channels + filters) + channels * filters) * maps.element_size()
    group, spectra = -(-GROUP_BYTES // each) if maps.is_cpu else len(map_spectra), []
    for map_part, kernel_part in zip(map_spectra.split(group), kernel_spectra.split(group), strict=True):
        products = torch.bmm(
            _times(map_across, map_part).view(-1, batch, channels),
            _times(kernel_across, kernel_part).view(-1, channels, filters),
        )
        spectra.append(_times(back_across, products.view(len(map_part), -1, batch * filters)))
    outputs = (back_up @ torch.cat(spectra).view(-1, side * batch * filters)).view(side, side, batch, filters)
    return outputs if bias is None else outputs + bias


def _times(matrix: torch.Tensor, stack: torch.Tensor) -> torch.Tensor:
    """`matrix @ stack`, for which torch would transpose and copy the stack."""
    return torch.bmm(matrix.expand(len(stack), -1, -1), stack)


@lru_cache(maxsize=32)
def _matrices(side: int, size: int, dtype: torch.dtype, device: torch.device) -> list[torch.Tensor]:
    """The transforms down and across for a map and for a filter, then their inverse, all in real numbers.

    Going across gives each complex number a + bi as a, b and a + b, for Gauss's trick: the three products ac, bd and
    (a + b)(c + d) hold all of (a + bi)(c + di). The inverse takes them apart again.
    """
    length = dft_length(side, size)
    half = np.arange(length // 2 + 1)  # real input: the other frequencies mirror these

    def transform(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        waves = np.exp(-2j * np.pi * np.outer(np.arange(length), positions) / length)
        down = np.stack([waves[half].real, waves[half].imag], axis=1).reshape(-1, len(positions))
        real, imaginary = np.hstack([waves.real, -waves.imag]), np.hstack([waves.imag, waves.real])
        return down, np.vstack([real, imaginary, real + imaginary])

    map_down, map_across = transform(np.arange(side))
    kernel_down, kernel_across = transform((size - 1) // 2 - np.arange(size))  # flipped, as Keras correlates
    real, imaginary, _ = np.split(map_across, 3)
    back_across = np.vstack([real - imaginary, -real - imaginary, imaginary]).T
    mirrored = np.where(2 * half % length == 0, 1, 2)
    back_up = map_down.T * np.repeat(mirrored, 2) / length**2
    matrices = (map_down, map_across, kernel_down, kernel_across, back_across, back_up)
    return [torch.tensor(np.ascontiguousarray(matrix), dtype=dtype, device=device) for matrix in matrices]
