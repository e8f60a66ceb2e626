"""Which tokens of a batch of captions are computed: on a CPU no padding, on a GPU all."""

from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from kgcap.runtime.devices import shapes_may_vary


@dataclass(frozen=True)
class Packing:
    order: Tensor
    """[rows]: those that go on for longest come first."""
    counts: list[int]
    """How many of them each step runs."""
    places: Tensor
    """[tokens], step by step: indices into the flattened captions."""

    @classmethod
    def of(cls, captions: Tensor, pad: int) -> Self:
        rows, length = captions.shape
        places = torch.arange(rows * length, device=captions.device).view(rows, length)
        if not shapes_may_vary(captions):
            order = torch.arange(rows, device=captions.device)
            return cls(order, [rows] * length, places.T.flatten())
        is_token = captions != pad
        order = is_token.sum(1).argsort(descending=True, stable=True)
        by_step = is_token[order].T
        counts = [count for count in by_step.sum(1).tolist() if count]
        # Only a second step uses every weight, and each rank must have a gradient for them all.
        counts += [0] * (2 - len(counts))
        return cls(order, counts, places[order].T[by_step])

    def by_step(self, values: Tensor) -> Tensor:
        """From [rows, length, ...] to [tokens, ...], which `counts` splits into steps."""
        return values.flatten(0, 1).index_select(0, self.places)

    def by_caption(self, values: Tensor) -> Tensor:
        """From step by step to caption by caption."""
        return values.index_select(0, self.places.argsort())


def preceding_tokens(captions: Tensor, start: int) -> Tensor:
    return F.pad(captions[:, :-1], (1, 0), value=start)


def computed(values: Tensor, captions: Tensor, pad: int) -> Tensor:
    """From values [rows, length, ...] to those of the computed tokens, caption by caption."""
    return values[captions != pad] if shapes_may_vary(captions) else values.flatten(0, 1)
