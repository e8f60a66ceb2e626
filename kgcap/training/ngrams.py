"""N-grams as tensors: packing, counting and looking them up. Captions are [length, ...]."""

import copy
from typing import Self

import torch
from torch import Tensor

from kgcap.text.vocabulary import PAD

ORDERS = 4
NO_GRAM = 0
# n-grams are numbers in this base, modulo 2**64. It is odd and irregular, so any number of words
# fits; among COCO's ten million n-grams, the chance that any two collide is about 3 in a million.
_BASE = 0x5851F42D4C957F2D


def pack_ngrams(captions: Tensor) -> Tensor:
    """[order, length, ...]: the n-gram that starts at each position."""
    length, padded = len(captions), _run_on(captions)
    grams, orders = torch.zeros_like(captions), []
    for word in (padded[n : n + length] for n in range(ORDERS)):
        grams = (grams + word) * _BASE * (word != PAD)
        orders.append(grams)
    return torch.stack(orders)


def count_ngrams(captions: Tensor, among: Tensor) -> Tensor:
    """How often each of the captions' n-grams occurs in `among`: as a diagonal of equal words."""
    same_word = _run_on(captions.int())[None] == _run_on(among.int())[:, None]
    same, counts = same_word[: len(among), : len(captions)], []
    for n in range(ORDERS):
        same = same & same_word[n : n + len(among), n : n + len(captions)]
        counts.append(same.view(torch.uint8).sum(0, dtype=torch.int16))
    return torch.stack(counts).float()


class NgramTable:
    """A value for each of some sorted n-grams.

    They are spread evenly, so an n-gram's top bits tell where it is to within a few places. The
    search from there takes a third of the time of torch.searchsorted.
    """

    def __init__(self, grams: Tensor, values: Tensor) -> None:
        self.grams, self.values = grams, values
        bits = len(grams).bit_length() + 1
        self._shift, self._half = 64 - bits, 2 ** (bits - 1)
        sizes = self._bucket(grams).bincount(minlength=2**bits)
        self._starts = (sizes.cumsum(0) - sizes).int()
        self._strides = [2**n for n in reversed(range((int(sizes.max()) - 1).bit_length()))]

    def get(self, grams: Tensor, default: float) -> Tensor:
        wanted, last = grams.flatten(), len(self.grams) - 1
        places = self._starts.index_select(0, self._bucket(wanted)).clamp_(max=last)
        for stride in self._strides:
            further = (places + stride).clamp_(max=last)
            places = torch.where(self.grams.index_select(0, further) <= wanted, further, places)
        is_found = self.grams.index_select(0, places) == wanted
        return torch.where(is_found, self.values.index_select(0, places), default).view(grams.shape)

    def to(self, device: torch.device) -> Self:
        moved = copy.copy(self)
        for name in ("grams", "values", "_starts"):
            setattr(moved, name, getattr(self, name).to(device))
        return moved

    def _bucket(self, grams: Tensor) -> Tensor:
        return (grams >> self._shift) + self._half


def _run_on(captions: Tensor) -> Tensor:
    """With enough padding for an n-gram to start at the last position."""
    return torch.cat([captions, captions.new_full((ORDERS - 1, *captions.shape[1:]), PAD)])
