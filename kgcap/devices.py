"""Where tensors live."""

import torch


def pick_device() -> torch.device:
    """The GPU if there is one. An empty CUDA_VISIBLE_DEVICES forces the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
