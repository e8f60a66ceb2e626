"""Which tokens of a batch of captions are computed: on a CPU no padding, on a GPU all."""

from typing import NamedTuple

import torch
from torch import Tensor

from kgcap.devices import shapes_may_vary
from kgcap.text.vocabulary import PAD


class Packing(NamedTuple):
    order: Tensor
    """[rows]: those that go on for longest come first."""
    counts: list[int]
    """How many of them each step runs."""
    places: Tensor
    """[tokens], step by step: indices into the flattened captions."""


def pack(captions: Tensor) -> Packing:
    rows, length = captions.shape
    places = torch.arange(rows * length, device=captions.device).view(rows, length)
    if not shapes_may_vary(captions):
        order = torch.arange(rows, device=captions.device)
        return Packing(order, [rows] * length, places.T.flatten())
    is_token = captions != PAD
    order = is_token.sum(1).argsort(descending=True, stable=True)
    by_step = is_token[order].T
    counts = [count for count in by_step.sum(1).tolist() if count]
    return Packing(order, counts or [0], places[order].T[by_step])


def computed(values: Tensor, captions: Tensor) -> Tensor:
    """From values [rows, length] to those of the computed tokens, caption by caption."""
    return values[captions != PAD] if shapes_may_vary(captions) else values.flatten()
