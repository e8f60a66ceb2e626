"""Greedy and sampled captions, as SCST needs them."""

import torch
from torch import Tensor

from kgcap.models.interface import CaptionModel, Memory, select_rows
from kgcap.runtime.devices import shapes_may_vary
from kgcap.text.vocabulary import END, PAD, START


@torch.no_grad()
def roll_out(model: CaptionModel, memory: Memory, photos: Tensor, greedy: Tensor) -> Tensor:
    """One caption a row, [rows, max_length]: the likeliest words where `greedy`, else drawn ones.

    A caption that reaches the length limit has no end token, since none was chosen.
    """
    captions = photos.new_full((len(photos), model.max_length), PAD)
    rows = torch.arange(len(photos), device=photos.device)
    words = torch.full_like(photos, START)
    state = model.start(memory, photos)
    for position in range(model.max_length):
        logits, state = model.step(memory, photos[rows], state, words)
        if position == 0:  # As in beam search.
            logits[:, END].masked_fill_(greedy, -torch.inf)
        chosen = torch.where(greedy[rows], logits.argmax(1), _draw(logits))
        words = chosen.masked_fill((words == END) | (words == PAD), PAD)
        captions[rows, position] = words
        if shapes_may_vary(photos):
            going = (words != END).nonzero()[:, 0]
            if len(going) == 0:
                break
            rows, words, state = rows[going], words[going], select_rows(state, going)
    return captions


def _draw(logits: Tensor) -> Tensor:
    """One random number a row, where torch.multinomial takes one for every word."""
    cumulative = logits.softmax(1).cumsum(1)
    total = cumulative[:, -1:]
    # In (0, total], so that the search never stops on a word of probability 0.
    point = (1 - torch.rand_like(total)) * total
    return torch.searchsorted(cumulative, point)[:, 0].clamp(max=logits.shape[1] - 1)
