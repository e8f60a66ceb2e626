"""The captioner of "Boost Image Captioning with Knowledge Reasoning" (section 3).

Names follow the paper: v regions, x word embeddings, s the word context, c the visual context,
h and m the LSTM's hidden state and cell memory.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from kgcap.models.batches import Batch
from kgcap.models.interface import ModelConfig, TextStatistics
from kgcap.models.kernels import Linear, tanh_dot, weighted_sum
from kgcap.models.packing import Packing, preceding_tokens
from kgcap.models.word_model import WordModel, WordOutput, mean_region
from kgcap.text.vocabulary import PAD, START, Vocabulary


@dataclass(frozen=True, kw_only=True)
class LstmConfig(ModelConfig):
    word_attention: Literal["prefix", "sentence", "none"] = "prefix"


class Memory(NamedTuple):
    v: Tensor
    """[photos, regions, width]"""
    keys: Tensor
    """W_v v of equation 5."""
    is_region: Tensor


State = tuple[Tensor, ...]
"""h, m, and the two sums whose ratio is s."""


class AttentionLstm(WordModel):
    Config = LstmConfig
    per_token = ("step", "_recur")
    config: LstmConfig
    word_weights: Tensor
    """[vocabulary]: f_w of equation 1."""

    def __init__(self, config: LstmConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        width, words = config.width, len(vocabulary)
        self.embedding = nn.Embedding(words, width)
        self.project_regions = Linear(config.feature_width, width)
        self.initial_state = Linear(width, 2 * width)
        self.attend_regions = Linear(width, width, bias=False)  # W_v
        self.attend_hidden = Linear(width, width, bias=False)  # W_h
        self.attend_score = Linear(width, 1, bias=False)  # W_e
        self.word_gates = Linear(width, 4 * width)  # W and b, for i, f, o and g
        self.recurrent_gates = Linear(2 * width, 4 * width, bias=False)  # U beside Z
        self.output = WordOutput(width, words)  # M_g
        self.dropout = nn.Dropout(config.dropout)
        self.register_buffer("word_weights", torch.zeros(words))

    def start_from(self, text: TextStatistics) -> None:
        super().start_from(text)
        self.word_weights.copy_(text.tfidf)

    def encode(self, batch: Batch) -> Memory:
        features, is_region = self.regions(batch)
        v = self.dropout(self.project_regions(features).relu())
        return Memory(v, self.attend_regions(v), is_region)

    def start(self, memory: Memory, photos: Tensor) -> State:
        initial = self.initial_state(mean_region(memory.v, memory.is_region))
        h, m = initial.to(self.output.weight.dtype).tanh().index_select(0, photos).chunk(2, -1)
        return h, m, torch.zeros_like(h), torch.zeros_like(h[:, :1])

    def step(
        self, memory: Memory, photos: Tensor, state: State, tokens: Tensor
    ) -> tuple[Tensor, State]:
        h, m, x_sum, weight_sum = state
        x, weight = self._embed(tokens)
        x_sum, weight_sum = x_sum + weight * x, weight_sum + weight
        s = x_sum / weight_sum  # Equations 2 and 3, over the words so far.
        h, m = self._recur(memory, photos, self.word_gates(self.dropout(x)), s, h, m)
        return self.output(self.dropout(h)), (h, m, x_sum, weight_sum)

    def forward(self, memory: Memory, photos: Tensor, captions: Tensor) -> Tensor:
        packing = Packing.of(captions, PAD)
        x, weight = self._embed(preceding_tokens(captions, START))
        s = packing.by_step(self._word_contexts(x, weight, captions))
        gates = self.word_gates(self.dropout(packing.by_step(x)))

        by_length, counts = photos[packing.order], packing.counts
        h, m, *_ = self.start(memory, by_length)
        hidden = []
        for n, gates_t, s_t in zip(counts, gates.split(counts), s.split(counts), strict=True):
            h, m = self._recur(memory, by_length[:n], gates_t, s_t, h[:n], m[:n])
            hidden.append(h)
        return self.output(self.dropout(packing.by_caption(torch.cat(hidden))))

    def region_weights(self, memory: Memory, photos: Tensor, before: State, after: State) -> Tensor:
        (h, *_), (*_, x_sum, weight_sum) = before, after
        return self._alpha(memory, photos, x_sum / weight_sum, h)

    def context_weights(self, tokens: Tensor) -> Tensor | None:
        _, weight = self._embed(tokens)
        return None if self.config.word_attention == "none" else weight[:, 0] / weight.sum()

    def _embed(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """x, and exp(delta) of equations 1 and 2."""
        return self.embedding(words), self.word_weights[words].exp()[..., None]

    def _word_contexts(self, x: Tensor, weight: Tensor, captions: Tensor) -> Tensor:
        """Equations 2 and 3 for every step at once: [rows, length, width]."""
        if self.config.word_attention == "sentence" and self.training:
            # The literal form reads the whole reference, which only XE training has.
            every, weights = self._embed(captions)
            weights = weights * (captions != PAD)[..., None]
            total = weights.sum(1)  # 0 in the empty rows that pad a photo with fewer captions.
            s = (weights * every).sum(1) / total.masked_fill(total == 0, 1)
            return s[:, None].expand_as(x)
        return (weight * x).cumsum(1) / weight.cumsum(1)

    def _recur(
        self, memory: Memory, photos: Tensor, word_gates: Tensor, s: Tensor, h: Tensor, m: Tensor
    ) -> tuple[Tensor, Tensor]:
        c = weighted_sum(self._alpha(memory, photos, s, h), memory.v, photos)  # Equation 7.
        gates = self.recurrent_gates(torch.cat([c, h], 1)).to(m.dtype).add_(word_gates)
        switches, g = gates.split(3 * self.config.width, 1)
        i, f, o = switches.sigmoid().chunk(3, 1)  # Equations 8 to 10.
        m = f * m + i * g.tanh()  # Equations 11, with tanh for the paper's sigmoid, and 12.
        return o * m.tanh(), m  # Equation 13.

    def _alpha(self, memory: Memory, photos: Tensor, s: Tensor, h: Tensor) -> Tensor:
        keys, is_region = (part.index_select(0, photos) for part in (memory.keys, memory.is_region))
        query = h if self.config.word_attention == "none" else s * h  # Equation 4.
        z = keys.add_(self.attend_hidden(query)[:, None])
        e = tanh_dot(z, self.attend_score.weight[0])  # Equation 5.
        return e.where(is_region, -torch.inf).softmax(1).to(memory.v.dtype)  # Equation 6.
