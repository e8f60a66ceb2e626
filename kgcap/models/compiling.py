"""Compiling a model's step, whose rows come and go."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def compiled_for_any_batch(method: Callable[..., Any]) -> Callable[..., Any]:
    """`method` takes tensors, and tuples of them, that are [photos, ...] or [rows, ...]."""
    # Not `fullgraph`: with it, torch stops the run at its limit on recompiling. Without it, torch
    # warns, and runs the further variants uncompiled.
    compiled = torch.compile(method, dynamic=True)

    def run(*arguments: Tensor | tuple[Tensor, ...]) -> Any:
        # torch would compile anew for each mix of sizes 0 and 1, which have little to gain.
        tensors = [part[0] if isinstance(part, tuple) else part for part in arguments]
        is_tiny = any(len(tensor) < 2 for tensor in tensors)
        return (method if is_tiny else compiled)(*arguments)

    return run
