"""What a gene costs to train, and so which route each convolution takes. Arithmetic alone, with no Keras."""

from collections.abc import Sequence
from math import ceil

from evosent.errors import InputError
from evosent.models.settings import require_count

IMAGE_SIDE = 48
MOST_BLOCKS = 5  # each block halves the map
SCALES = (1, 0.5)

# The rule depends on a layer's shape alone, so that a net's route is the same in training and in use.
TYPICAL_BATCH = 32
# The DFT route moves more memory, and so does fewer operations a second than the direct one.
DFT_HANDICAP = 2.5
VECTOR_WIDTH = 16  # the direct route pays for channels and filters in whole blocks of this many
# Pooling, activations and dispatch take about as long as this many operations for each image, however small the net.
IMAGE_OVERHEAD = 5e7
OPERATIONS_PER_CORE_SECOND = 1.8e11  # on an AMD EPYC core with bfloat16; for estimates only


def check_gene(filter_sizes: Sequence[int], filter_counts: Sequence[int], scale: float = 1) -> list[tuple[int, int]]:
    """The (filter size, filter count) of each block, times `scale` and rounded up."""
    if scale not in SCALES:
        raise InputError(f"scale must be 1, or 0.5 for the scale model, not {scale!r}.")
    most = MOST_BLOCKS - (scale < 1)
    try:
        blocks = list(zip(filter_sizes, filter_counts, strict=True))
    except (TypeError, ValueError):
        blocks = []
    if not 1 <= len(blocks) <= most:
        raise InputError(
            f"filter_sizes and filter_counts need one number each for every block, for 1 to {most} blocks, "
            f"not {filter_sizes!r} and {filter_counts!r}."
        )
    for size, count in blocks:
        require_count("Each of filter_sizes", size)
        require_count("Each of filter_counts", count)
    return [(ceil(size * scale), ceil(count * scale)) for size, count in blocks]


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


def training_operations(
    filter_sizes: Sequence[int],
    filter_counts: Sequence[int],
    *,
    n_classes: int = 2,
    dense_units: int = 64,
    batch_size: int = TYPICAL_BATCH,
    scale: float = 1,
) -> int:
    """The operations that training on one image takes in the convolutions and dense layers of `build_cnn`."""
    total, side, channels = 0, int(IMAGE_SIDE * scale), 1
    for size, count in check_gene(filter_sizes, filter_counts, scale):
        for inputs in (channels, count):
            shape = (side, useful_size(side, size), inputs, count)
            total += dft_operations(*shape, batch_size) if dft_is_cheaper(*shape) else direct_operations(*shape)
        side, channels = side // 2, count
    return total + 3 * 2 * dense_units * (side**2 * channels + n_classes)
