"""The captioner of "Generating Chinese Captions for Flickr30K Images" (section 3).

Names follow the paper: b_v the image's bias, x word embeddings, h the hidden state.
"""

import torch
from torch import Tensor, nn

from kgcap.models.interface import CaptionModel, Memory, ModelConfig, State
from kgcap.models.layers import Dropout, Linear, Output, mean_region, standardised
from kgcap.models.packing import Packing, preceding_words

# At full scale, the model learns little from VGG's 4096 numbers. Chosen on validation.
_PHOTO_SCALE = 1 / 8


class MultimodalRnn(CaptionModel):
    """Memory is (b_v, the logits' boosts). State is (b_v at the first step, W_hh h after it)."""

    per_word = ("step", "_recur")

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        width = config.width
        self.embedding = nn.Embedding(config.vocabulary_size, width)
        self.image = Linear(config.feature_width, width, bias=False)  # W_hi
        self.word = Linear(width, width)  # W_hx and b_h
        self.recurrent = Linear(width, width, bias=False)  # W_hh
        self.output = Output(width, config.vocabulary_size, config.knowledge_weight)  # Equation 3.
        self.dropout = Dropout(config.dropout)

    def encode(self, features: Tensor, prior: Tensor, weight: float | None = None) -> Memory:
        regions = standardised(features, prior.dtype)  # VGG gives just one.
        photo = _PHOTO_SCALE * mean_region(regions, features.any(-1))
        return self.dropout(self.image(photo)), self.output.boosts(prior, weight)  # Equation 1.

    def start(self, memory: Memory, photos: Tensor) -> State:
        b_v, boosts = memory
        return (b_v.index_select(0, photos).to(boosts.dtype),)

    def step(
        self, memory: Memory, photos: Tensor, state: State, words: Tensor
    ) -> tuple[Tensor, State]:
        h, carried = self._recur(self._word_inputs(words), *state)
        return self.output.logits(self.dropout(h), memory[1], photos), (carried,)

    def forward(self, memory: Memory, photos: Tensor, captions: Tensor) -> Tensor:
        packing = Packing.of(captions)
        inputs = self._word_inputs(packing.by_step(preceding_words(captions)))
        (carried,) = self.start(memory, photos[packing.order])
        hidden = []
        for inputs_t in inputs.split(packing.counts):
            h, carried = self._recur(inputs_t, carried[: len(inputs_t)])
            hidden.append(h)
        h, rows = packing.by_caption(torch.cat(hidden))
        return self.output.logits(self.dropout(h), memory[1], photos[rows])

    def _word_inputs(self, words: Tensor) -> Tensor:
        return self.word(self.dropout(self.embedding(words)))

    def _recur(self, word_inputs: Tensor, carried: Tensor) -> tuple[Tensor, Tensor]:
        h = (word_inputs + carried).relu()  # Equation 2.
        return h, self.recurrent(h).to(h.dtype)
