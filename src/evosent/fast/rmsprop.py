"""Embeddings, and RMSprop as Keras computes it, touching only the vectors of the words in a batch."""

from collections.abc import Iterable

import keras
import torch


@keras.saving.register_keras_serializable("evosent")
class FastEmbedding(keras.layers.Embedding):
    """While `has_sparse_gradient`, which Keras's own optimisers cannot take, the gradient omits the other words."""

    has_sparse_gradient = False

    def call(self, inputs: torch.Tensor) -> torch.Tensor:
        if not self.has_sparse_gradient:
            return super().call(inputs)
        distinct, places = inputs.unique(return_inverse=True)
        vectors = torch.nn.functional.embedding(distinct.long(), self.embeddings.value, sparse=True)
        return vectors.index_select(0, places.flatten()).unflatten(0, inputs.shape)


class RMSprop:
    """Equations 10 and 11. Torch's own adds epsilon outside the root, which moves rare words' embeddings much further.

    A row that a sparse gradient omits would only have its average decay, which is made up when it next occurs.
    """

    def __init__(
        self, weights: Iterable[torch.Tensor], learning_rate: float = 1e-3, rho: float = 0.9, epsilon: float = 1e-7
    ) -> None:
        self.weights = list(weights)
        self.learning_rate, self.rho, self.epsilon = learning_rate, rho, epsilon
        self.averages = [torch.zeros_like(weight) for weight in self.weights]
        self.last_seen = [weight.new_zeros(len(weight), dtype=torch.int64) for weight in self.weights]
        self.steps = 0

    def zero_grad(self) -> None:
        for weight in self.weights:
            weight.grad = None

    @torch.no_grad()
    def step(self) -> None:
        self.steps += 1
        for weight, average, last_seen in zip(self.weights, self.averages, self.last_seen, strict=True):
            if not weight.grad.is_sparse:
                weight.sub_(self._change(average.mul_(self.rho), weight.grad))
                continue
            gradient = weight.grad.coalesce()
            rows = gradient.indices()[0]
            decayed = average.index_select(0, rows) * self.rho ** (self.steps - last_seen[rows, None])
            weight.index_copy_(0, rows, weight.index_select(0, rows) - self._change(decayed, gradient.values()))
            average.index_copy_(0, rows, decayed)
            last_seen[rows] = self.steps

    def _change(self, decayed_average: torch.Tensor, gradient: torch.Tensor) -> torch.Tensor:
        """The step downhill. It also adds `gradient` to the average."""
        decayed_average.addcmul_(gradient, gradient, value=1 - self.rho)
        return (decayed_average + self.epsilon).rsqrt_().mul_(gradient).mul_(self.learning_rate)
