"""Several models with the same tokens, decoding as one by the mean of their probabilities."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from kgcap.models.batches import Batch
from kgcap.models.interface import Memory, Searchable, State

Partner = tuple[Searchable, Batch]
"""A further model, with the same photos as it sees them."""


def with_partners(model: Searchable, partners: Sequence[Partner]) -> Searchable:
    return _Ensemble(model, partners) if partners else model


class _Ensemble:
    """Its memory and its state are lists of the models' own."""

    def __init__(self, first: Searchable, partners: Sequence[Partner]) -> None:
        self._models = [first, *(model for model, _ in partners)]
        self._batches = [batch for _, batch in partners]
        self.tokenizer, self.search = first.tokenizer, first.search
        self.max_length = min(model.max_length for model in self._models)

    def encode(self, batch: Batch) -> Memory:
        pairs = zip(self._models, [batch, *self._batches], strict=True)
        return [model.encode(own) for model, own in pairs]

    def start(self, memory: Memory, photos: Tensor) -> State:
        return [model.start(own, photos) for model, own in zip(self._models, memory, strict=True)]

    def step(
        self, memory: Memory, photos: Tensor, state: State, tokens: Tensor
    ) -> tuple[Tensor, State]:
        each = zip(self._models, memory, state, strict=True)
        steps = [model.step(own, photos, before, tokens) for model, own, before in each]
        scores = torch.stack([logits.log_softmax(1) for logits, _ in steps])
        return scores.logsumexp(0) - math.log(len(steps)), [after for _, after in steps]

    def reorder(self, state: State, rows: Tensor) -> State:
        return [model.reorder(own, rows) for model, own in zip(self._models, state, strict=True)]
