"""Where tensors live, and what suits each kind of device."""

import os
from typing import Literal

import torch
from torch import Tensor

from kgcap.errors import KgcapError


def pick_device() -> torch.device:
    """This process's GPU if there are any. An empty CUDA_VISIBLE_DEVICES forces the CPU."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    index = int(os.environ.get("LOCAL_RANK", 0))
    if index >= (gpus := torch.cuda.device_count()):
        raise KgcapError(f"Each process needs a GPU, and there are {gpus}. Start fewer processes.")
    return torch.device("cuda", index)


def shapes_may_vary(tensor: Tensor) -> bool:
    """A CPU saves work by dropping padding. A GPU would stall to find it, so keeps its shapes."""
    return tensor.is_cpu


def uses_bfloat16(precision: Literal["auto", "float32", "bfloat16"], device: torch.device) -> bool:
    """`auto` takes it only on a CPU that has instructions for it. On a GPU it is unmeasured."""
    if precision == "auto":
        return device.type == "cpu" and can_run_bfloat16(device)
    return precision == "bfloat16"


def can_run_bfloat16(device: torch.device) -> bool:
    """Without emulating it."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device, bfloat16: bool) -> torch.autocast:
    # A CUDA graph cannot capture autocast's cache of converted weights.
    cache = device.type == "cpu"
    return torch.autocast(device.type, torch.bfloat16, enabled=bfloat16, cache_enabled=cache)
