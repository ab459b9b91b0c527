"""Replay a step on CUDA. A small net's step is hundreds of kernels, which take longer to launch than to run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

import torch

Step = Callable[[torch.Tensor, torch.Tensor, bool], torch.Tensor]


class Replayed:
    """`step` as a CUDA graph for each shape of batch. It must launch the same kernels every time, and read no value."""

    def __init__(self, step: Step) -> None:
        self.step, self.seen, self.graphs = step, set[tuple](), dict[tuple, tuple]()

    def __call__(self, inputs: torch.Tensor, codes: torch.Tensor, learning: bool) -> torch.Tensor:
        kind = inputs.shape, learning
        if kind not in self.seen:  # the optimizer and the libraries set themselves up, which a graph must not repeat
            self.seen.add(kind)
            return self.step(inputs, codes, learning)
        if kind not in self.graphs:
            graph, held = torch.cuda.CUDAGraph(), (inputs.clone(), codes.clone())
            with torch.cuda.graph(graph, stream=torch.cuda.current_stream(), capture_error_mode="thread_local"):
                self.graphs[kind] = graph, *held, self.step(*held, learning)
        graph, held_inputs, held_codes, result = self.graphs[kind]
        held_inputs.copy_(inputs)
        held_codes.copy_(codes)
        graph.replay()
        return result.clone()


@contextmanager
def recordable() -> Iterator[None]:
    """CUDA records no graph on its default stream."""
    outer, stream = torch.cuda.current_stream(), _stream(torch.cuda.current_device())
    stream.wait_stream(outer)
    with torch.cuda.stream(stream):
        yield
    outer.wait_stream(stream)


@cache
def _stream(device: int) -> torch.cuda.Stream:
    return torch.cuda.Stream(device)
