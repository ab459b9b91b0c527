"""What convolutions cost to train, and so which route each takes. Arithmetic alone, with no Keras."""

from collections.abc import Iterable
from math import ceil

# The rule depends on a layer's shape alone, so that a net's route is the same in training and in use.
TYPICAL_BATCH = 32
# The DFT route moves more memory, and so does fewer operations a second than the direct one.
DFT_HANDICAP = 2.5
VECTOR_WIDTH = 16  # the direct route pays for channels and filters in whole blocks of this many


def useful_size(side: int, size: int) -> int:
    """The taps of a filter that can touch the map. Any others only ever meet padding."""
    return min(size, 2 * side - 1)


def dft_length(side: int, size: int) -> int:
    """The shortest transform in which a filter that wraps around meets only zeros."""
    return side + size // 2


def direct_operations(side: int, size: int, channels: int, filters: int) -> int:
    """Multiplications and additions per image: forward, and back to the input and to the filter."""
    return 3 * 2 * side**2 * size**2 * channels * filters


def dft_operations(side: int, size: int, channels: int, filters: int, batch_size: int = TYPICAL_BATCH) -> int:
    """The same count for the DFT route, where a batch shares the cost of transforming the filters."""
    length = dft_length(side, size)
    half = length // 2 + 1
    products = 3 * length * half

    def transform(width: int) -> int:
        return 2 * half * width**2 + products * 2 * width

    transforms = transform(side) * (channels + filters) + transform(size) * channels * filters // batch_size
    return 2 * (2 * transforms + 3 * products * channels * filters)


def dft_is_cheaper(side: int, size: int, channels: int, filters: int) -> bool:
    paid = [VECTOR_WIDTH * ceil(count / VECTOR_WIDTH) if count > 1 else 1 for count in (channels, filters)]
    return DFT_HANDICAP * dft_operations(side, size, channels, filters) < direct_operations(side, size, *paid)


def block_operations(side: int, blocks: Iterable[tuple[int, int]], batch_size: int = TYPICAL_BATCH) -> int:
    """Per grey image, for blocks of two convolutions and a max-pool, each given as (filter size, filter count)."""
    total, channels = 0, 1
    for size, count in blocks:
        for inputs in (channels, count):
            shape = (side, useful_size(side, size), inputs, count)
            total += dft_operations(*shape, batch_size) if dft_is_cheaper(*shape) else direct_operations(*shape)
        side, channels = side // 2, count
    return total
