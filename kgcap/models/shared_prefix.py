"""Attention for transformers' decoders, in which a photo's captions share one pass of its prompt.

A `Prompt` or a `Captions` goes to the decoder as `reading`, and every layer attends through it.
Each collects the layers' keys and values, which are kept side by side as [..., tokens, 2 * size].
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

ATTENTION = "kgcap_shared_prefix"


@dataclass
class Prompt:
    """The decoder's input is [photos, tokens]."""

    cache: list[Tensor] = field(default_factory=list)
    """For each layer, [photos, heads, tokens, 2 * size]."""

    def attend(self, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
        self.cache.append(torch.cat([k, v], -1))
        return _causal_attention(q * scale, k, v)[0]


@dataclass
class Captions:
    """The decoder's input is [1, tokens]: the rows' new tokens end to end, without padding."""

    prompts: Sequence[Tensor]
    photos: Tensor
    past: Sequence[Tensor]
    """For each layer, [rows, heads, tokens, 2 * size]."""
    length: int
    """The most new tokens in a row."""
    places: Tensor
    """Where each token lies in the flattened [rows, length]."""
    cache: list[Tensor] = field(default_factory=list)
    """`past`, with the new tokens."""
    on_prompt: list[Tensor] | None = None
    """If asked for, each layer's attention to the prompt, [rows, prompt tokens]."""

    def attend(self, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
        layer = len(self.cache)
        own = torch.cat([self.past[layer], self._by_row(torch.cat([k, v], -1))], 2)
        self.cache.append(own)
        prompt = self.prompts[layer].index_select(0, self.photos)
        halves = zip(prompt.chunk(2, -1), own.chunk(2, -1), strict=True)
        keys, values = (torch.cat(half, 2) for half in halves)
        attended, weights = _causal_attention(self._by_row(q * scale), keys, values)
        if self.on_prompt is not None:
            self.on_prompt.append(weights.float().mean((1, 2))[:, : prompt.shape[2]])
        return attended.flatten(0, 1).index_select(0, self.places)[None]

    def _by_row(self, values: Tensor) -> Tensor:
        """From [1, heads, tokens, size] to [rows, heads, length, size]."""
        tokens, rows = values[0].transpose(0, 1), len(self.photos)
        padded = tokens.new_zeros(rows * self.length, *tokens.shape[1:])
        return padded.index_copy(0, self.places, tokens).unflatten(0, (rows, -1)).transpose(1, 2)


def _causal_attention(q: Tensor, k: Tensor, v: Tensor) -> tuple[Tensor, Tensor]:
    """The queries are those of the last tokens. Gives [rows, tokens, heads, size], and weights.

    On a CPU, plain products of so few tokens are faster than torch's fused attention.
    """
    new, seen, group = q.shape[2], k.shape[2], q.shape[1] // k.shape[1]
    later = q.new_full((new, seen), -torch.inf).triu(seen - new + 1).repeat(group, 1)
    # The heads that share keys go as one head with more queries, so that no key is copied.
    weights = (q.unflatten(1, (-1, group)).flatten(2, 3) @ k.mT + later).softmax(-1)
    return (weights @ v).unflatten(2, (group, -1)).flatten(1, 2).transpose(1, 2), weights


def _attend(
    _layer: nn.Module,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    _mask: None,
    scaling: float,
    reading: Prompt | Captions,
    **_: Any,
) -> tuple[Tensor, None]:
    return reading.attend(q, k, v, scaling), None


AttentionInterface.register(ATTENTION, _attend)
