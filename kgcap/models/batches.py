"""What a model is shown of some photos. Training and captioning both build it here."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from kgcap.errors import MixedRuns, some
from kgcap.knowledge.prior import Knowledge
from kgcap.models.tokenizer import Tokenizer


class Batch(NamedTuple):
    features: Tensor
    """[photos, regions, width]. A region of zeros is padding."""
    prior: Tensor
    """[photos, tokens]: p_k, how strongly the photo's objects suggest each token."""

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(part.to(device, non_blocking=True) for part in self))


class BatchBuilder:
    def __init__(self, knowledge: Knowledge, tokenizer: Tokenizer) -> None:
        words = {entry.word for entries in knowledge.words.values() for entry in entries}
        if unknown := sorted(word for word in words if tokenizer.token_of(word) is None):
            raise MixedRuns(f"The knowledge has words that the vocabulary lacks: {some(unknown)}")
        self._rows = {name: row for row, name in enumerate(knowledge.words)}
        self._table = np.zeros((len(self._rows), len(tokenizer)), np.float32)
        for row, entries in zip(self._table, knowledge.words.values(), strict=True):
            for entry in sorted(entries, key=lambda entry: entry.p):  # Words may share a token.
                row[tokenizer.token_of(entry.word)] = entry.p

    def __call__(self, features: Tensor, objects: Sequence[Sequence[str]]) -> Batch:
        """A token's p_k is its highest over the photo's objects, or else 0."""
        rows = ([self._rows[name] for name in names] for names in objects)
        prior = np.stack([self._table[own].max(0, initial=0) for own in rows])
        # Rounded as in a features file, so that a new photo is seen as the training photos were.
        return Batch(features.half(), torch.from_numpy(prior))
