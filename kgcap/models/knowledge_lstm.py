"""The captioner of "Boost Image Captioning with Knowledge Reasoning" (section 3).

Names follow the paper: v regions, x word embeddings, s the word context, c the visual context,
h and m the LSTM's hidden state and cell memory.
"""

from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence

from kgcap.models.interface import CaptionModel, Memory, State
from kgcap.text.vocabulary import PAD, START, UNK


@dataclass(frozen=True)
class LstmConfig:
    vocabulary_size: int
    feature_width: int
    width: int
    dropout: float
    word_attention: Literal["prefix", "sentence", "none"]
    knowledge_weight: float
    """The paper's lambda."""
    max_length: int


class KnowledgeLstm(CaptionModel):
    """Memory is (v, W_v v, the logits' bias). State is (h, m, and the two sums that make s)."""

    word_weights: Tensor
    """[vocabulary]: f_w of equation 1."""
    forbidden: Tensor

    def __init__(self, config: LstmConfig) -> None:
        super().__init__()
        self.config = config
        self.vocabulary_size, self.max_length = config.vocabulary_size, config.max_length
        width, words = config.width, config.vocabulary_size
        self.embedding = nn.Embedding(words, width)
        self.project_regions = nn.Linear(config.feature_width, width)
        self.initial_state = nn.Linear(width, 2 * width)
        self.attend_regions = nn.Linear(width, width, bias=False)  # W_v
        self.attend_hidden = nn.Linear(width, width, bias=False)  # W_h
        self.attend_score = nn.Linear(width, 1, bias=False)  # W_e
        self.word_gates = nn.Linear(width, 4 * width)  # W and b, for i, f, o and g
        self.recurrent_gates = nn.Linear(2 * width, 4 * width, bias=False)  # U beside Z
        self.output = nn.Linear(width, words)  # M_g
        self.dropout = nn.Dropout(config.dropout)
        self.register_buffer("word_weights", torch.zeros(words))
        forbidden = torch.zeros(words).index_fill(0, torch.tensor([PAD, START, UNK]), -torch.inf)
        self.register_buffer("forbidden", forbidden, persistent=False)

    def encode(self, features: Tensor, prior: Tensor) -> Memory:
        # Standardised, so that one learning rate suits every detector's and encoder's scale.
        features = F.layer_norm(features.to(prior.dtype), features.shape[-1:])
        v = self.dropout(self.project_regions(features).relu())
        return v, self.attend_regions(v), self.config.knowledge_weight * prior + self.forbidden

    def start(self, memory: Memory, photos: Tensor) -> State:
        v, _, _ = memory
        h, m = self.initial_state(v.mean(1)).tanh().index_select(0, photos).chunk(2, -1)
        return h, m, torch.zeros_like(h), torch.zeros_like(h[:, :1])

    def step(
        self, memory: Memory, photos: Tensor, state: State, words: Tensor
    ) -> tuple[Tensor, State]:
        h, m, weighted_sum, weight_sum = state
        x, weight = self._embed(words)
        weighted_sum, weight_sum = weighted_sum + weight * x, weight_sum + weight
        s = weighted_sum / weight_sum  # Equations 2 and 3, over the words so far.
        h, m = self._recur(memory, photos, self.word_gates(self.dropout(x)), s, h, m)
        return self._logits(memory, photos, h), (h, m, weighted_sum, weight_sum)

    def forward(self, memory: Memory, photos: Tensor, captions: Tensor) -> Tensor:
        rows, length = captions.shape
        words = F.pad(captions[:, :-1], (1, 0), value=START)
        # Each real token's place, step by step with the longest captions first: no padding is run.
        places, active, order, _ = pack_padded_sequence(
            torch.arange(rows * length, device=captions.device).view(rows, length),
            (captions != PAD).sum(1).cpu(),
            batch_first=True,
            enforce_sorted=False,
        )
        counts = active.tolist()
        x, weight = self._embed(words)
        s = self._word_contexts(x, weight, captions).flatten(0, 1).index_select(0, places)
        gates = self.word_gates(self.dropout(x.flatten(0, 1).index_select(0, places)))

        by_length = photos[order]
        h, m, _, _ = self.start(memory, by_length)
        hidden = []
        for n, gates_t, s_t in zip(counts, gates.split(counts), s.split(counts), strict=True):
            h, m = self._recur(memory, by_length[:n], gates_t, s_t, h[:n], m[:n])
            hidden.append(h)
        places, by_caption = places.sort()
        h = torch.cat(hidden).index_select(0, by_caption)
        return self._logits(memory, photos[places // length], h)

    def _embed(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """x, and exp(delta) of equations 1 and 2."""
        return self.embedding(words), self.word_weights[words].exp()[..., None]

    def _word_contexts(self, x: Tensor, weight: Tensor, captions: Tensor) -> Tensor:
        """Equations 2 and 3 for every step at once: [rows, length, width]."""
        if self.config.word_attention == "sentence" and self.training:
            # The literal form reads the whole reference, which only XE training has.
            every, weights = self._embed(captions)
            weights = weights * (captions != PAD)[..., None]
            return ((weights * every).sum(1) / weights.sum(1))[:, None].expand_as(x)
        return (weight * x).cumsum(1) / weight.cumsum(1)

    def _recur(
        self, memory: Memory, photos: Tensor, word_gates: Tensor, s: Tensor, h: Tensor, m: Tensor
    ) -> tuple[Tensor, Tensor]:
        query = h if self.config.word_attention == "none" else s * h  # Equation 4.
        c = self._visual_context(memory, photos, query)
        gates = torch.addmm(word_gates, torch.cat([c, h], 1), self.recurrent_gates.weight.T)
        switches, g = gates.split(3 * self.config.width, 1)
        i, f, o = switches.sigmoid().chunk(3, 1)  # Equations 8 to 10.
        m = f * m + i * g.tanh()  # Equations 11, with tanh for the paper's sigmoid, and 12.
        return o * m.tanh(), m  # Equation 13.

    def _visual_context(self, memory: Memory, photos: Tensor, query: Tensor) -> Tensor:
        v, keys, _ = memory
        mixed = keys.index_select(0, photos).add_(self.attend_hidden(query)[:, None]).tanh_()
        alpha = (mixed @ self.attend_score.weight[0]).softmax(1)  # Equations 5 and 6.
        # Equation 7. embedding_bag weighs a photo's regions in place, with no copy for each row.
        regions = photos[:, None] * v.shape[1] + torch.arange(v.shape[1], device=v.device)
        return F.embedding_bag(regions, v.flatten(0, 1), mode="sum", per_sample_weights=alpha)

    def _logits(self, memory: Memory, photos: Tensor, h: Tensor) -> Tensor:
        """Equations 14 and 15: the one place where knowledge enters."""
        _, _, bias = memory
        return self.output(self.dropout(h)).add_(bias.index_select(0, photos))
