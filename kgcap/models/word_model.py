"""What the architectures that read and write whole words have in common."""

import torch
from torch import Tensor, nn

from kgcap.models.batches import Batch
from kgcap.models.interface import CaptionModel, TextStatistics
from kgcap.models.kernels import linear
from kgcap.text.vocabulary import PAD, START, UNK


class WordOutput(nn.Linear):
    """Equation 14 before its softmax. Padding, the start token and <unk> get -inf."""

    forbidden: Tensor

    def __init__(self, width: int, tokens: int) -> None:
        super().__init__(width, tokens)
        forbidden = torch.zeros(tokens).index_fill(0, torch.tensor([PAD, START, UNK]), -torch.inf)
        self.register_buffer("forbidden", forbidden, persistent=False)

    def forward(self, hidden: Tensor) -> Tensor:
        return linear(hidden, self.weight, self.bias + self.forbidden).to(self.weight.dtype)


class WordModel(CaptionModel):
    """A subclass creates these two layers, which then start from the training captions."""

    embedding: nn.Embedding
    output: WordOutput

    @torch.no_grad()
    def start_from(self, text: TextStatistics) -> None:
        self.embedding.weight.copy_(text.embeddings)
        smoothed = text.counts + 1
        self.output.bias.copy_((smoothed / smoothed.sum()).log())

    def regions(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The features, and which regions are not padding [photos, regions].

        The features are standardised, so that one learning rate suits every encoder's scale.
        """
        features = batch.features.to(self.output.weight.dtype)
        return nn.functional.layer_norm(features, features.shape[-1:]), batch.features.any(-1)


def mean_region(values: Tensor, is_region: Tensor) -> Tensor:
    """Of values [photos, regions, width], without the padding."""
    kept = is_region[..., None].to(values.dtype)
    return (values * kept).mean(1) / kept.mean(1)
