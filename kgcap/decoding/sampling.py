"""Writing captions a token at a time, with no going back: greedily, or by drawing."""

from collections.abc import Callable

import torch
from torch import Tensor

from kgcap.models.interface import Memory, Searchable
from kgcap.runtime.devices import shapes_may_vary

Choose = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From some rows' logits, their numbers, and every row's tokens so far, to their next tokens."""


def roll_out(model: Searchable, memory: Memory, photos: Tensor, greedy: Tensor) -> Tensor:
    """For SCST: the likeliest tokens in the rows that are `greedy`, and drawn ones in the rest."""

    def choose(logits: Tensor, rows: Tensor, said: Tensor) -> Tensor:
        if said.shape[1] == 0:  # As in beam search.
            logits[:, model.tokenizer.end].masked_fill_(greedy, -torch.inf)
        drawn = draw(probabilities := logits.softmax(1), torch.rand_like(probabilities[:, 0]))
        return torch.where(greedy[rows], logits.argmax(1), drawn)

    return write_rows(model, memory, photos, choose)


@torch.no_grad()
def write_rows(model: Searchable, memory: Memory, photos: Tensor, choose: Choose) -> Tensor:
    """One caption a row, [rows, max_length].

    A caption that reaches the length limit has no end token, since none was chosen.
    """
    pad, start, end = model.tokenizer.pad, model.tokenizer.start, model.tokenizer.end
    captions = photos.new_full((len(photos), model.max_length), pad)
    rows = torch.arange(len(photos), device=photos.device)
    tokens = torch.full_like(photos, start)
    state = model.start(memory, photos)
    for position in range(model.max_length):
        logits, state = model.step(memory, photos[rows], state, tokens)
        chosen = choose(logits, rows, captions[:, :position])
        tokens = chosen.masked_fill((tokens == end) | (tokens == pad), pad) if position else chosen
        captions[rows, position] = tokens
        if shapes_may_vary(photos):
            going = (tokens != end).nonzero()[:, 0]
            if len(going) == 0:
                break
            rows, tokens, state = rows[going], tokens[going], model.reorder(state, going)
    return captions


def draw(weights: Tensor, uniform: Tensor) -> Tensor:
    """By one number in [0, 1) a row, where torch.multinomial takes one for every word."""
    cumulative = weights.cumsum(1)
    # In (0, total], so that the search never stops on a word of probability 0.
    point = (1 - uniform[:, None]) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, point)[:, 0].clamp(max=weights.shape[1] - 1)
