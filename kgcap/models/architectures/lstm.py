"""The captioner of "Boost Image Captioning with Knowledge Reasoning" (section 3).

Names follow the paper: v regions, x word embeddings, s the word context, c the visual context,
h and m the LSTM's hidden state and cell memory.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kgcap.models.interface import CaptionModel, Memory, ModelConfig, State
from kgcap.models.layers import Dropout, Linear, Output, mean_region, standardised
from kgcap.models.packing import Packing, preceding_words
from kgcap.runtime.devices import shapes_may_vary
from kgcap.text.vocabulary import PAD


class KnowledgeLstm(CaptionModel):
    """Memory is (v, 2 W_v v, the logits' boosts, which regions are not padding).

    State is (h, m, and the sums that make s).
    """

    word_weights: Tensor
    """[vocabulary]: f_w of equation 1."""
    per_word = ("step", "_recur")

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        width, words = config.width, config.vocabulary_size
        self.embedding = nn.Embedding(words, width)
        self.project_regions = Linear(config.feature_width, width)
        self.initial_state = Linear(width, 2 * width)
        self.attend_regions = Linear(width, width, bias=False)  # W_v
        self.attend_hidden = Linear(width, width, bias=False)  # W_h
        self.attend_score = Linear(width, 1, bias=False)  # W_e
        self.word_gates = Linear(width, 4 * width)  # W and b, for i, f, o and g
        self.recurrent_gates = Linear(2 * width, 4 * width, bias=False)  # U beside Z
        self.output = Output(width, words, config.knowledge_weight)  # M_g
        self.dropout = Dropout(config.dropout)
        self.register_buffer("word_weights", torch.zeros(words))

    def start_from(self, embeddings: Tensor, word_weights: Tensor, counts: Tensor) -> None:
        super().start_from(embeddings, word_weights, counts)
        self.word_weights.copy_(word_weights)

    def encode(self, features: Tensor, prior: Tensor, weight: float | None = None) -> Memory:
        v = self.dropout(self.project_regions(standardised(features, prior.dtype)).relu())
        return (
            v,
            self.attend_regions(v).mul_(2),
            self.output.boosts(prior, weight),
            features.any(-1),
        )

    def start(self, memory: Memory, photos: Tensor) -> State:
        v, _, boosts, is_region = memory
        initial = self.initial_state(mean_region(v, is_region)).to(boosts.dtype).tanh()
        h, m = initial.index_select(0, photos).chunk(2, -1)
        return h, m, torch.zeros_like(h), torch.zeros_like(h[:, :1])

    def step(
        self, memory: Memory, photos: Tensor, state: State, words: Tensor
    ) -> tuple[Tensor, State]:
        h, m, weighted_sum, weight_sum = state
        x, weight = self._embed(words)
        weighted_sum, weight_sum = weighted_sum + weight * x, weight_sum + weight
        s = weighted_sum / weight_sum  # Equations 2 and 3, over the words so far.
        h, m = self._recur(memory, photos, self.word_gates(self.dropout(x)), s, h, m)
        logits = self.output.logits(self.dropout(h), memory[2], photos)
        return logits, (h, m, weighted_sum, weight_sum)

    def forward(self, memory: Memory, photos: Tensor, captions: Tensor) -> Tensor:
        packing = Packing.of(captions)
        x, weight = self._embed(preceding_words(captions))
        s = packing.by_step(self._word_contexts(x, weight, captions))
        gates = self.word_gates(self.dropout(packing.by_step(x)))

        by_length, counts = photos[packing.order], packing.counts
        h, m, *_ = self.start(memory, by_length)
        hidden = []
        for n, gates_t, s_t in zip(counts, gates.split(counts), s.split(counts), strict=True):
            h, m = self._recur(memory, by_length[:n], gates_t, s_t, h[:n], m[:n])
            hidden.append(h)
        h, rows = packing.by_caption(torch.cat(hidden))
        return self.output.logits(self.dropout(h), memory[2], photos[rows])

    def region_weights(self, memory: Memory, photos: Tensor, before: State, after: State) -> Tensor:
        return self._alpha(memory, photos, after[2] / after[3], before[0])

    def context_weights(self, words: Tensor) -> Tensor | None:
        _, weight = self._embed(words)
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
        c = self._visual_context(memory[0], photos, self._alpha(memory, photos, s, h))
        gates = self.recurrent_gates(torch.cat([c, h], 1)).to(m.dtype).add_(word_gates)
        switches, g = gates.split(3 * self.config.width, 1)
        i, f, o = switches.sigmoid().chunk(3, 1)  # Equations 8 to 10.
        m = f * m + i * g.tanh()  # Equations 11, with tanh for the paper's sigmoid, and 12.
        return o * m.tanh(), m  # Equation 13.

    def _alpha(self, memory: Memory, photos: Tensor, s: Tensor, h: Tensor) -> Tensor:
        v, keys, _, is_region = memory
        query = h if self.config.word_attention == "none" else s * h  # Equation 4.
        # Equations 5 and 6. tanh(z) is 2 sigmoid(2z) - 1, which a CPU finds three times as fast,
        # and softmax is blind to the 1.
        doubled = keys.index_select(0, photos).add_(2 * self.attend_hidden(query)[:, None])
        e = doubled.sigmoid_() @ (2 * self.attend_score.weight[0])
        return e.where(is_region.index_select(0, photos), -torch.inf).softmax(1).to(v.dtype)

    def _visual_context(self, v: Tensor, photos: Tensor, alpha: Tensor) -> Tensor:
        if not shapes_may_vary(photos):
            return (alpha[:, None] @ v.index_select(0, photos))[:, 0]  # Equation 7.
        # The same, but embedding_bag weighs a photo's regions in place, with no copy for each row.
        regions = photos[:, None] * v.shape[1] + torch.arange(v.shape[1], device=v.device)
        return F.embedding_bag(regions, v.flatten(0, 1), mode="sum", per_sample_weights=alpha)
