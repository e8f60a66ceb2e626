"""A split's photos with their captions, in shuffled batches."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from kgcap.models.batches import Batch
from kgcap.models.split_reader import SplitReader
from kgcap.models.tokenizer import Tokenizer
from kgcap.runtime import ranks
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import PAD

_LENGTH_STEP = 8  # Each shape of batch needs a CUDA graph of its own, so there must be few.


class TrainingBatch(NamedTuple):
    photos: Batch
    captions: Tensor
    """[photos, captions, length] in the model's tokens, for XE."""
    references: Tensor
    """The same captions as words, for the reward."""


class Examples:
    def __init__(self, photos: SplitReader, references: Corpus, tokenizer: Tokenizer) -> None:
        self.photos, self.references = photos, references
        self._captions, self._pad = tokenizer.encode(references), tokenizer.pad

    def __len__(self) -> int:
        return len(self.photos)

    def order(self, batch_size: int, seed: int, epoch: int) -> list[list[int]]:
        """The photos of each of an epoch's batches."""
        shuffler = torch.Generator().manual_seed(seed)
        for _ in range(epoch):
            photos = torch.randperm(len(self), generator=shuffler)
        return [batch.tolist() for batch in photos.split(batch_size)]

    def batches(self, order: list[list[int]]) -> Iterator[TrainingBatch]:
        """This rank's share of each batch."""
        shares = [ranks.own_share(batch) for batch in order]
        # A rank that is left with no photo must still take part. It gets one with no captions.
        batches = self.photos.batches(share or [0] for share in shares)
        for share, photos in zip(shares, batches, strict=True):
            captions = self._padded(self._captions, share, self._pad)
            yield TrainingBatch(photos, captions, self._padded(self.references, share, PAD))

    def _padded(self, corpus: Corpus, photos: Sequence[int], pad: int) -> Tensor:
        ids = torch.as_tensor(corpus.padded(photos, pad) if photos else [[[pad]]])
        ids = F.pad(ids, (0, -ids.shape[-1] % _LENGTH_STEP), value=pad)
        return ids.to(self.photos.device, non_blocking=True)
