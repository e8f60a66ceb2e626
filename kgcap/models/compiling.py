"""Compiling a model's step, whose rows come and go."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from kgcap.models.interface import CaptionModel


def compile_steps(model: CaptionModel) -> None:
    for name in model.per_token:
        setattr(model, name, _compiled_for_any_batch(getattr(model, name)))


def _compiled_for_any_batch(method: Callable[..., Any]) -> Callable[..., Any]:
    # Not `fullgraph`: with it, torch stops the run at its limit on recompiling. Without it, torch
    # warns, and runs the further variants uncompiled.
    compiled = torch.compile(method, dynamic=True)

    def run(*arguments: Any) -> Any:
        # torch would compile anew for each mix of sizes 0 and 1, which have little to gain.
        firsts = [part[0] if isinstance(part, tuple) and part else part for part in arguments]
        is_tiny = any(isinstance(part, Tensor) and len(part) < 2 for part in firsts)
        return (method if is_tiny else compiled)(*arguments)

    return run
