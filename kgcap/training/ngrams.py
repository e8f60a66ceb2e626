"""N-grams as tensors: packing and counting them. Captions are [length, ...]."""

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


def _run_on(captions: Tensor) -> Tensor:
    """With enough padding for an n-gram to start at the last position."""
    return torch.cat([captions, captions.new_full((ORDERS - 1, *captions.shape[1:]), PAD)])
