"""A Transformer decoder (Vaswani et al., 2017) over the regions, with layer norms first."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from kgcap.models.batches import Batch
from kgcap.models.interface import ModelConfig
from kgcap.models.kernels import Linear
from kgcap.models.packing import computed, preceding_tokens
from kgcap.models.word_model import WordModel, WordOutput
from kgcap.text.vocabulary import PAD, START, Vocabulary

Memory = tuple[Tensor, ...]
"""Which regions are not padding, then each layer's keys and values [photos, regions, 2 * width]."""
State = tuple[Tensor, ...]
"""Each layer's keys and values of the tokens so far: [rows, tokens, 2 * width]."""


@dataclass(frozen=True, kw_only=True)
class TransformerConfig(ModelConfig):
    layers: int = 2
    heads: int = 4

    def __post_init__(self) -> None:
        if not all(type(count) is int and count > 0 for count in (self.layers, self.heads)):
            raise ValueError("layers and heads must be whole numbers above 0.")
        if self.width % self.heads:
            raise ValueError(f"the width, {self.width}, must be a multiple of heads, {self.heads}.")


class Transformer(WordModel):
    Config = TransformerConfig

    def __init__(self, config: TransformerConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.embedding = nn.Embedding(len(vocabulary), config.width)
        self.positions = nn.Parameter(0.1 * torch.randn(config.max_length, config.width))
        self.project_regions = Linear(config.feature_width, config.width)
        self.layers = nn.ModuleList(_Layer(config) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.width)
        self.output = WordOutput(config.width, len(vocabulary))
        self.dropout = nn.Dropout(config.dropout)

    def encode(self, batch: Batch) -> Memory:
        features, is_region = self.regions(batch)
        v = self.dropout(self.project_regions(features).relu())
        layers = cast(Iterable[_Layer], self.layers)
        return is_region, *(layer.regions.keys_and_values(v) for layer in layers)

    def start(self, memory: Memory, photos: Tensor) -> State:
        return tuple(part.new_zeros(len(photos), 0, part.shape[-1]) for part in memory[1:])

    def step(
        self, memory: Memory, photos: Tensor, state: State, tokens: Tensor
    ) -> tuple[Tensor, State]:
        x, state = self._read(memory, photos, state, tokens[:, None])
        return self.output(x[:, 0]), state

    def forward(self, memory: Memory, photos: Tensor, captions: Tensor) -> Tensor:
        tokens = preceding_tokens(captions, START)
        x, _ = self._read(memory, photos, self.start(memory, photos), tokens)
        return self.output(computed(x, captions, PAD))

    def _read(
        self, memory: Memory, photos: Tensor, state: State, tokens: Tensor
    ) -> tuple[Tensor, State]:
        """`tokens` [rows, n] are either the next one, or whole captions from their start."""
        is_region, *regions = (part.index_select(0, photos) for part in memory)
        positions = self.positions.narrow(0, state[0].shape[1], tokens.shape[1])
        x, following = self.dropout(self.embedding(tokens) + positions), []
        for layer, past, own_regions in zip(self.layers, state, regions, strict=True):
            x, so_far = layer(x, past, own_regions, is_region[:, None, None])
            following.append(so_far)
        return self.dropout(self.norm(x)), tuple(following)


class _Layer(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        width = config.width
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.words, self.regions = _Attention(config), _Attention(config)
        self.feed = nn.Sequential(Linear(width, 4 * width), nn.ReLU(), Linear(4 * width, width))
        self.dropout = nn.Dropout(config.dropout)

    def forward(
        self, x: Tensor, past: Tensor, regions: Tensor, is_region: Tensor
    ) -> tuple[Tensor, Tensor]:
        normed = self.norms[0](x)
        so_far = torch.cat([past, self.words.keys_and_values(normed)], 1)
        is_earlier = x.new_ones(x.shape[1], so_far.shape[1], dtype=torch.bool).tril(past.shape[1])
        x = x + self.dropout(self.words(normed, so_far, is_earlier))
        x = x + self.dropout(self.regions(self.norms[1](x), regions, is_region))
        return x + self.dropout(self.feed(self.norms[2](x))), so_far


class _Attention(nn.Module):
    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.heads, width = config.heads, config.width
        self.queries, self.keys_and_values = Linear(width, width), Linear(width, 2 * width)
        self.mix = Linear(width, width)

    def forward(self, x: Tensor, keys_and_values: Tensor, is_seen: Tensor) -> Tensor:
        parts = (self.queries(x), *keys_and_values.chunk(2, -1))
        q, k, v = (part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in parts)
        attended = F.scaled_dot_product_attention(q, k, v, attn_mask=is_seen)
        return self.mix(attended.transpose(1, 2).flatten(2))
