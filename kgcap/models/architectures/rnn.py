"""The captioner of "Generating Chinese Captions for Flickr30K Images" (section 3).

Names follow the paper: b_v the image's bias, x word embeddings, h the hidden state.
"""

import torch
from torch import Tensor, nn

from kgcap.models.batches import Batch
from kgcap.models.interface import ModelConfig
from kgcap.models.kernels import Linear
from kgcap.models.packing import Packing, preceding_tokens
from kgcap.models.word_model import WordModel, WordOutput, mean_region
from kgcap.text.vocabulary import PAD, START, Vocabulary

# At full scale, the model learns little from VGG's 4096 numbers. Chosen on validation.
_PHOTO_SCALE = 1 / 8

State = tuple[Tensor]
"""b_v at the first step, and W_hh h after it."""


class MultimodalRnn(WordModel):
    per_token = ("step", "_recur")

    def __init__(self, config: ModelConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        width = config.width
        self.embedding = nn.Embedding(len(vocabulary), width)
        self.image = Linear(config.feature_width, width, bias=False)  # W_hi
        self.word = Linear(width, width)  # W_hx and b_h
        self.recurrent = Linear(width, width, bias=False)  # W_hh
        self.output = WordOutput(width, len(vocabulary))  # Equation 3.
        self.dropout = nn.Dropout(config.dropout)

    def encode(self, batch: Batch) -> Tensor:
        photo = _PHOTO_SCALE * mean_region(*self.regions(batch))  # VGG gives just one region.
        return self.dropout(self.image(photo))  # b_v of equation 1.

    def start(self, memory: Tensor, photos: Tensor) -> State:
        return (memory.index_select(0, photos).to(self.output.weight.dtype),)

    def step(
        self, memory: Tensor, photos: Tensor, state: State, tokens: Tensor
    ) -> tuple[Tensor, State]:
        h, carried = self._recur(self._word_inputs(tokens), *state)
        return self.output(self.dropout(h)), (carried,)

    def forward(self, memory: Tensor, photos: Tensor, captions: Tensor) -> Tensor:
        packing = Packing.of(captions, PAD)
        inputs = self._word_inputs(packing.by_step(preceding_tokens(captions, START)))
        (carried,) = self.start(memory, photos[packing.order])
        hidden = []
        for inputs_t in inputs.split(packing.counts):
            h, carried = self._recur(inputs_t, carried[: len(inputs_t)])
            hidden.append(h)
        return self.output(self.dropout(packing.by_caption(torch.cat(hidden))))

    def _word_inputs(self, words: Tensor) -> Tensor:
        return self.word(self.dropout(self.embedding(words)))

    def _recur(self, word_inputs: Tensor, carried: Tensor) -> tuple[Tensor, Tensor]:
        h = (word_inputs + carried).relu()  # Equation 2.
        return h, self.recurrent(h).to(h.dtype)
