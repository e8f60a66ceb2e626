"""A split's photos with their reference captions, in shuffled batches."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from kgcap.models.batches import PhotoInputs
from kgcap.runtime import ranks
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import PAD

_LENGTH_STEP = 8  # Each shape of batch needs a CUDA graph of its own, so there must be few.


@dataclass(frozen=True)
class Examples:
    inputs: PhotoInputs
    references: Corpus

    def __len__(self) -> int:
        return len(self.inputs)

    def order(self, batch_size: int, seed: int, epoch: int) -> list[list[int]]:
        """The photos of each of an epoch's batches."""
        shuffler = torch.Generator().manual_seed(seed)
        for _ in range(epoch):
            photos = torch.randperm(len(self), generator=shuffler)
        return [batch.tolist() for batch in photos.split(batch_size)]

    def batches(self, order: list[list[int]]) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """This rank's share of each batch: features, p_k, references [photos, captions, length]."""
        shares = [ranks.own_share(batch) for batch in order]
        # A rank that is left with no photo must still take part. It gets one with no references.
        inputs = self.inputs.batches(share or [0] for share in shares)
        for share, (features, prior) in zip(shares, inputs, strict=True):
            padded = torch.as_tensor(self.references.padded(share) if share else [[[PAD]]])
            references = F.pad(padded, (0, -padded.shape[-1] % _LENGTH_STEP), value=PAD)
            yield features, prior, references.to(features.device, non_blocking=True)
