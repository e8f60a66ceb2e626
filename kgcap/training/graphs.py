"""Replaying a function as one CUDA graph, in place of thousands of small launches."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

_EAGER_RUNS = 3  # Compiling, and making the optimiser's state, must be over before a capture.

_Shapes = tuple[torch.Size, ...]


class _Capture(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    outputs: Any


class Graphed:
    """Runs a function once for each call, as a graph when its inputs' shapes have been seen.

    The inputs are tensors, or tuples of them. The outputs are valid until the next call.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._runs: Counter[_Shapes] = Counter()
        self._captures: dict[_Shapes, _Capture] = {}
        self._stream = torch.cuda.Stream()
        self._pool = torch.cuda.graph_pool_handle()

    def __call__(self, *inputs: Any) -> Any:
        tensors = tree_leaves(inputs)
        shapes = tuple(tensor.shape for tensor in tensors)
        self._runs[shapes] += 1
        if self._runs[shapes] <= _EAGER_RUNS:
            return self._warm_up(inputs)
        if shapes not in self._captures:
            self._captures[shapes] = self._capture(tree_map(lambda t: t.detach().clone(), inputs))
        capture = self._captures[shapes]
        for fixed, given in zip(capture.inputs, tensors, strict=True):
            fixed.copy_(given.detach())
        capture.graph.replay()
        return capture.outputs

    def _warm_up(self, inputs: tuple[Any, ...]) -> Any:
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            outputs = self._function(*inputs)
        torch.cuda.current_stream().wait_stream(self._stream)
        return outputs

    def _capture(self, inputs: tuple[Any, ...]) -> _Capture:
        graph = torch.cuda.CUDAGraph()
        # thread_local lets other threads go on pinning the next batches.
        with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
            outputs = self._function(*inputs)
        return _Capture(graph, tree_leaves(inputs), outputs)
