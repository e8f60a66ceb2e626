"""Greedy and sampled captions, as SCST needs them."""

import torch
from torch import Tensor

from kgcap.models.interface import Memory, Searchable
from kgcap.runtime.devices import shapes_may_vary


@torch.no_grad()
def roll_out(model: Searchable, memory: Memory, photos: Tensor, greedy: Tensor) -> Tensor:
    """One caption a row, [rows, max_length]: the likeliest tokens where `greedy`, else drawn ones.

    A caption that reaches the length limit has no end token, since none was chosen.
    """
    pad, start, end = model.tokenizer.pad, model.tokenizer.start, model.tokenizer.end
    captions = photos.new_full((len(photos), model.max_length), pad)
    rows = torch.arange(len(photos), device=photos.device)
    tokens = torch.full_like(photos, start)
    state = model.start(memory, photos)
    for position in range(model.max_length):
        logits, state = model.step(memory, photos[rows], state, tokens)
        if position == 0:  # As in beam search.
            logits[:, end].masked_fill_(greedy, -torch.inf)
        chosen = torch.where(greedy[rows], logits.argmax(1), _draw(logits))
        tokens = chosen.masked_fill((tokens == end) | (tokens == pad), pad) if position else chosen
        captions[rows, position] = tokens
        if shapes_may_vary(photos):
            going = (tokens != end).nonzero()[:, 0]
            if len(going) == 0:
                break
            rows, tokens, state = rows[going], tokens[going], model.reorder(state, going)
    return captions


def _draw(logits: Tensor) -> Tensor:
    """One random number a row, where torch.multinomial takes one for every word."""
    cumulative = logits.softmax(1).cumsum(1)
    total = cumulative[:, -1:]
    # In (0, total], so that the search never stops on a word of probability 0.
    point = (1 - torch.rand_like(total)) * total
    return torch.searchsorted(cumulative, point)[:, 0].clamp(max=logits.shape[1] - 1)
