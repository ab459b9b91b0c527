"""The layers between convolutions, for maps that lie in memory as `FastConv2D` leaves them."""

from typing import Any

import keras
import torch
from keras import layers
from torch.nn import functional

from evosent.fast.convolution import by_image, by_pixel


@keras.saving.register_keras_serializable("evosent")
class FusedBatchNormalization(layers.BatchNormalization):
    """Batch normalisation of the last axis in one torch kernel, where Keras makes a dozen passes over the maps."""

    def call(self, inputs: torch.Tensor, training: bool | None = None, mask: Any = None) -> torch.Tensor:
        weights = [self.moving_mean, self.moving_variance, self.gamma, self.beta]
        mean, variance, gamma, beta = (weight.value for weight in weights)
        maps = by_pixel(inputs)
        rows = maps.view(-1, maps.shape[-1])
        learning = bool(training) and self.trainable
        outputs = functional.batch_norm(rows, mean, variance, gamma, beta, learning, 1 - self.momentum, self.epsilon)
        return by_image(outputs.view(maps.shape))


@keras.saving.register_keras_serializable("evosent")
class FastMaxPooling2D(layers.MaxPooling2D):
    """Pools the channels of all the images as those of one."""

    def call(self, inputs: torch.Tensor) -> torch.Tensor:
        planes = by_pixel(inputs).flatten(2)[None].permute(0, 3, 1, 2)
        pooled = functional.max_pool2d(planes, self.pool_size, self.strides)
        return by_image(pooled.permute(0, 2, 3, 1).view(*pooled.shape[2:], len(inputs), -1))


@keras.saving.register_keras_serializable("evosent")
class FastDropout(layers.Dropout):
    """Dropout of maps that takes four chances from each random number, since drawing them is most of its cost."""

    def call(self, inputs: torch.Tensor, training: bool = False) -> torch.Tensor:
        if not training:
            return inputs
        maps = by_pixel(inputs)
        numbers = maps.new_empty(-(-maps.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        chances = numbers.view(torch.int16)[: maps.numel()].view(maps.shape)
        kept = chances >= round(self.rate * 2**16) - 2**15
        return by_image(maps * kept.to(maps.dtype).div_(1 - self.rate))
