"""Replaying a whole update as one CUDA graph, in place of thousands of small launches."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

_EAGER_RUNS = 3  # Compiling, and making the optimiser's state, must be over before a capture.

_Shapes = tuple[torch.Size, ...]


class _Capture(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    outputs: dict[str, Tensor]


class Graphed:
    """Runs a function once for each call, as a graph when its inputs' shapes have been seen."""

    def __init__(self, function: Callable[..., dict[str, Tensor]]) -> None:
        self._function = function
        self._runs: Counter[_Shapes] = Counter()
        self._captures: dict[_Shapes, _Capture] = {}
        self._stream = torch.cuda.Stream()
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, *inputs: Tensor) -> dict[str, Tensor]:
        shapes = tuple(tensor.shape for tensor in inputs)
        self._runs[shapes] += 1
        if self._runs[shapes] <= _EAGER_RUNS:
            return self._warm_up(inputs)
        if shapes not in self._captures:
            self._captures[shapes] = self._capture([tensor.clone() for tensor in inputs])
        capture = self._captures[shapes]
        for fixed, given in zip(capture.inputs, inputs, strict=True):
            fixed.copy_(given)
        capture.graph.replay()
        return capture.outputs

    def _warm_up(self, inputs: tuple[Tensor, ...]) -> dict[str, Tensor]:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            outputs = self._function(*inputs)
        torch.cuda.current_stream().wait_stream(self._stream)
        return outputs

    def _capture(self, inputs: list[Tensor]) -> _Capture:
        graph = torch.cuda.CUDAGraph()
        # thread_local lets other threads go on pinning the next batches.
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            outputs = self._function(*inputs)
        return _Capture(graph, inputs, outputs)
