"""Several different captions of a photo, by sampling or by diverse beam search."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from kgcap.decoding.beam import Hypothesis, discourage_repeats
from kgcap.decoding.sampling import Choose, draw, write_rows
from kgcap.decoding.settings import Decoding, Variety
from kgcap.models.batches import Batch
from kgcap.models.interface import Searchable


def sampled(
    model: Searchable, batch: Batch, decoding: Decoding, variety: Variety, keys: Sequence[int]
) -> list[list[Hypothesis]]:
    """`beam_size` draws a photo. They follow from the seed and its key, whatever the batch."""
    shape = (decoding.beam_size, model.max_length)
    numbers = [
        np.random.default_rng([variety.seed % 2**64, key]).random(shape, "f") for key in keys
    ]
    uniform = torch.from_numpy(np.concatenate(numbers)).to(batch.prior.device)

    def choose(scores: Tensor, rows: Tensor, said: Tensor) -> Tensor:
        scores = (scores - scores.amax(1, keepdim=True)).double()  # So no temperature overflows.
        weights = (scores / (variety.temperature or 1)).softmax(1)
        return draw(_nucleus(weights, variety.top_p or 1), uniform[rows, said.shape[1]])

    return _written(model, batch, decoding, choose)


def _nucleus(probabilities: Tensor, top_p: float) -> Tensor:
    """Only the fewest tokens that add up to `top_p` (Holtzman et al., 2020)."""
    if top_p == 1:
        return probabilities
    falling, tokens = probabilities.sort(descending=True, stable=True)
    return probabilities.scatter(1, tokens, falling * (falling.cumsum(1) - falling < top_p))


def diverse(
    model: Searchable, batch: Batch, decoding: Decoding, variety: Variety
) -> list[list[Hypothesis]]:
    """Vijayakumar et al. (2018), with each beam a group of its own, which they found best."""
    size, ended = decoding.beam_size, batch.prior.new_tensor([model.tokenizer.end]).long()

    def choose(scores: Tensor, rows: Tensor, said: Tensor) -> Tensor:
        uses, tokens = torch.zeros_like(batch.prior), torch.empty_like(rows)
        is_going = ~torch.isin(said[rows], ended).any(1)
        for beam in range(size):
            photos = rows[own := rows % size == beam] // size
            tokens[own] = (scores[own] - variety.diversity * uses[photos]).argmax(1)
            uses[photos, tokens[own]] += is_going[own]
        return tokens

    found = _written(model, batch, decoding, choose)
    return [list({tuple(each.ids): each for each in own}.values()) for own in found]


@torch.no_grad()
def _written(
    model: Searchable, batch: Batch, decoding: Decoding, choose: Choose
) -> list[list[Hypothesis]]:
    """Scored and ordered as by beam search. `choose` gets those scores in place of logits."""
    pad, end, size = model.tokenizer.pad, model.tokenizer.end, decoding.beam_size
    photos = torch.arange(len(batch.prior) * size, device=batch.prior.device) // size
    gained = batch.prior.new_zeros(len(photos), model.max_length)

    def choose_and_score(logits: Tensor, rows: Tensor, said: Tensor) -> Tensor:
        scores = logits.log_softmax(1)[None]
        (scores,) = discourage_repeats(scores, said[None, rows], decoding.repeat_penalty)
        if said.shape[1] == 0:
            scores[:, end] = -torch.inf
        tokens = choose(scores, rows, said)
        gained[rows, said.shape[1]] = scores.gather(1, tokens[:, None])[:, 0]
        return tokens

    def merit(written: Hypothesis) -> tuple[bool, float]:
        return written.ids[-1] == end, written.merit(decoding)

    captions = write_rows(model, model.encode(batch), photos, choose_and_score)
    totals = gained.masked_fill(captions == pad, 0).sum(1)
    every = [
        Hypothesis([token for token in ids if token != pad], total)
        for ids, total in zip(captions.tolist(), totals.tolist(), strict=True)
    ]
    return [
        sorted(every[n : n + size], key=merit, reverse=True) for n in range(0, len(every), size)
    ]
