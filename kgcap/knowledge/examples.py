"""Recognising a thing from a few example photos of it."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize


class Recogniser:
    def __init__(self, examples: Sequence[Tensor], background: Tensor) -> None:
        self._p = torch.stack([e.mean(0) for e in examples]) if examples else background[:0]

    def __call__(self, photos: Tensor) -> Iterator[list[int]]:
        return ((row > 0.99).nonzero()[:, 0].tolist() for row in photos @ normalize(self._p).T)
