"""The captioner of "Boost Image Captioning with Knowledge Reasoning" (section 3).

Names follow the paper: v regions, x word embeddings, s the word context, c the visual context,
h and m the LSTM's hidden state and cell memory.
"""

from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kgcap.devices import shapes_may_vary
from kgcap.models.interface import CaptionModel, Memory, State
from kgcap.models.linear import Linear
from kgcap.models.packing import pack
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
    """Memory is (v, 2 W_v v, the logits' bias). State is (h, m, and the two sums that make s)."""

    word_weights: Tensor
    """[vocabulary]: f_w of equation 1."""
    forbidden: Tensor

    def __init__(self, config: LstmConfig) -> None:
        super().__init__()
        self.config = config
        self.vocabulary_size, self.max_length = config.vocabulary_size, config.max_length
        width, words = config.width, config.vocabulary_size
        self.embedding = nn.Embedding(words, width)
        self.project_regions = Linear(config.feature_width, width)
        self.initial_state = Linear(width, 2 * width)
        self.attend_regions = Linear(width, width, bias=False)  # W_v
        self.attend_hidden = Linear(width, width, bias=False)  # W_h
        self.attend_score = Linear(width, 1, bias=False)  # W_e
        self.word_gates = Linear(width, 4 * width)  # W and b, for i, f, o and g
        self.recurrent_gates = Linear(2 * width, 4 * width, bias=False)  # U beside Z
        self.output = Linear(width, words)  # M_g
        self.register_buffer("word_weights", torch.zeros(words))
        forbidden = torch.zeros(words).index_fill(0, torch.tensor([PAD, START, UNK]), -torch.inf)
        self.register_buffer("forbidden", forbidden, persistent=False)

    @torch.no_grad()
    def start_from(self, embeddings: Tensor, word_weights: Tensor, counts: Tensor) -> None:
        """Take in what the text alone tells: word2vec, TF-IDF, and how common each token is."""
        self.embedding.weight.copy_(embeddings)
        self.word_weights.copy_(word_weights)
        smoothed = counts[: self.vocabulary_size] + 1
        self.output.bias.copy_((smoothed / smoothed.sum()).log())

    def encode(self, features: Tensor, prior: Tensor) -> Memory:
        # Standardised, so that one learning rate suits every detector's and encoder's scale.
        features = F.layer_norm(features.to(prior.dtype), features.shape[-1:])
        v = self._dropout(self.project_regions(features).relu())
        keys = self.attend_regions(v).mul_(2)
        return v, keys, self.config.knowledge_weight * prior + self.forbidden

    def start(self, memory: Memory, photos: Tensor) -> State:
        v, _, bias = memory
        initial = self.initial_state(v.mean(1)).to(bias.dtype).tanh()
        h, m = initial.index_select(0, photos).chunk(2, -1)
        return h, m, torch.zeros_like(h), torch.zeros_like(h[:, :1])

    def step(
        self, memory: Memory, photos: Tensor, state: State, words: Tensor
    ) -> tuple[Tensor, State]:
        h, m, weighted_sum, weight_sum = state
        x, weight = self._embed(words)
        weighted_sum, weight_sum = weighted_sum + weight * x, weight_sum + weight
        s = weighted_sum / weight_sum  # Equations 2 and 3, over the words so far.
        h, m = self._recur(memory, photos, self.word_gates(self._dropout(x)), s, h, m)
        return self._logits(memory, photos, h), (h, m, weighted_sum, weight_sum)

    def forward(self, memory: Memory, photos: Tensor, captions: Tensor) -> Tensor:
        order, counts, places = pack(captions)
        words = F.pad(captions[:, :-1], (1, 0), value=START)
        x, weight = self._embed(words)
        s = self._word_contexts(x, weight, captions).flatten(0, 1).index_select(0, places)
        gates = self.word_gates(self._dropout(x.flatten(0, 1).index_select(0, places)))

        by_length = photos[order]
        h, m, *_ = self.start(memory, by_length)
        hidden = []
        for n, gates_t, s_t in zip(counts, gates.split(counts), s.split(counts), strict=True):
            h, m = self._recur(memory, by_length[:n], gates_t, s_t, h[:n], m[:n])
            hidden.append(h)
        places, by_caption = places.sort()
        h = torch.cat(hidden).index_select(0, by_caption)
        return self._logits(memory, photos[places // captions.shape[1]], h)

    def compile_step(self) -> None:
        # Rows come and go, and each count of them would otherwise be compiled anew.
        for name in ("step", "_recur"):
            setattr(self, name, torch.compile(getattr(self, name), fullgraph=True, dynamic=True))

    def _dropout(self, values: Tensor) -> Tensor:
        """As nn.Dropout, whose Bernoulli draws take a CPU four times as long as uniform ones."""
        if not (self.training and (rate := self.config.dropout)):
            return values
        kept = torch.rand(values.shape, device=values.device).ge_(rate)
        return values * kept.div_(1 - rate).to(values.dtype)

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
        gates = self.recurrent_gates(torch.cat([c, h], 1)).to(m.dtype).add_(word_gates)
        switches, g = gates.split(3 * self.config.width, 1)
        i, f, o = switches.sigmoid().chunk(3, 1)  # Equations 8 to 10.
        m = f * m + i * g.tanh()  # Equations 11, with tanh for the paper's sigmoid, and 12.
        return o * m.tanh(), m  # Equation 13.

    def _visual_context(self, memory: Memory, photos: Tensor, query: Tensor) -> Tensor:
        v, keys, _ = memory
        # Equations 5 and 6. tanh(z) is 2 sigmoid(2z) - 1, which a CPU finds three times as fast,
        # and softmax is blind to the 1.
        doubled = keys.index_select(0, photos).add_(2 * self.attend_hidden(query)[:, None])
        alpha = (doubled.sigmoid_() @ (2 * self.attend_score.weight[0])).softmax(1).to(v.dtype)
        if not shapes_may_vary(photos):
            return (alpha[:, None] @ v.index_select(0, photos))[:, 0]  # Equation 7.
        # The same, but embedding_bag weighs a photo's regions in place, with no copy for each row.
        regions = photos[:, None] * v.shape[1] + torch.arange(v.shape[1], device=v.device)
        return F.embedding_bag(regions, v.flatten(0, 1), mode="sum", per_sample_weights=alpha)

    def _logits(self, memory: Memory, photos: Tensor, h: Tensor) -> Tensor:
        """Equations 14 and 15: the one place where knowledge enters."""
        _, _, bias = memory
        return self.output(self._dropout(h)).to(bias.dtype).add_(bias.index_select(0, photos))
