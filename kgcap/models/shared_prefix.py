"""Attention for transformers' decoders, in which a photo's captions share one pass of its prompt.

A `Prompt` or a `Captions` goes to the decoder as `reading`, and every layer attends through it.
Each collects the layers' keys and values, which are kept side by side as [..., tokens, 2 * size].
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface

from kgcap.runtime.devices import shapes_may_vary

ATTENTION = "kgcap_shared_prefix"


@dataclass
class Prompt:
    """The decoder's input is [photos, tokens]."""

    cache: list[Tensor] = field(default_factory=list)
    """For each layer, [photos, heads, tokens, 2 * size]."""

    def attend(self, q: Tensor, k: Tensor, v: Tensor, scale: float) -> Tensor:
        self.cache.append(torch.cat([k, v], -1))
        weights = _causal_scores(_by_key(q * scale, k), k, q.shape[2]).softmax(-1)
        return _by_token(weights @ v, q.shape[2])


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
        prompt = self.prompts[layer].index_select(0, self.photos[:: self._sharing])
        (prompt_keys, prompt_values), (keys, values) = prompt.chunk(2, -1), own.chunk(2, -1)
        q = _by_key(self._by_row(q * scale), keys)
        scores = [self._times(q, prompt_keys.mT), _causal_scores(q, keys, self.length)]
        weights = torch.cat(scores, -1).softmax(-1)
        on_prompt, on_own = weights.split([prompt.shape[2], own.shape[2]], -1)
        if self.on_prompt is not None:
            self.on_prompt.append(on_prompt.float().mean((1, 2)))
        attended = _by_token(self._times(on_prompt, prompt_values) + on_own @ values, self.length)
        return attended.flatten(0, 1).index_select(0, self.places)[None]

    @cached_property
    def _sharing(self) -> int:
        """The rows come in runs of this many that have one photo, and so read one prompt."""
        if not shapes_may_vary(self.photos):
            return 1
        return math.gcd(*self.photos.unique_consecutive(return_counts=True)[1].tolist())

    def _times(self, rows: Tensor, shared: Tensor) -> Tensor:
        """[rows, heads, a, b] @ [runs, heads, b, c]"""
        runs = rows.unflatten(0, (-1, self._sharing)).transpose(1, 2).flatten(2, 3)
        return (runs @ shared).unflatten(2, (self._sharing, -1)).transpose(1, 2).flatten(0, 1)

    def _by_row(self, values: Tensor) -> Tensor:
        """From [1, heads, tokens, size] to [rows, heads, length, size]."""
        tokens, rows = values[0].transpose(0, 1), len(self.photos)
        padded = tokens.new_zeros(rows * self.length, *tokens.shape[1:])
        return padded.index_copy(0, self.places, tokens).unflatten(0, (rows, -1)).transpose(1, 2)


def _by_key(q: Tensor, k: Tensor) -> Tensor:
    """The heads that share keys go as one head with more queries, so that no key is copied."""
    return q.unflatten(1, (k.shape[1], -1)).flatten(2, 3)


def _by_token(attended: Tensor, new: int) -> Tensor:
    """From heads as `_by_key` joins them to [rows, tokens, heads, size]."""
    return attended.unflatten(2, (-1, new)).flatten(1, 2).transpose(1, 2)


def _causal_scores(q: Tensor, k: Tensor, new: int) -> Tensor:
    """The queries are those of the `new` last tokens.

    On a CPU, plain products of so few tokens are faster than torch's fused attention.
    """
    later = q.new_full((new, k.shape[2]), -torch.inf).triu(k.shape[2] - new + 1)
    return q @ k.mT + later.repeat(q.shape[2] // new, 1)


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
