"""Beam search, batched over photos."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from kgcap.decoding.settings import Decoding
from kgcap.models.batches import Batch
from kgcap.models.interface import Searchable
from kgcap.models.split_reader import SplitReader
from kgcap.runtime import ranks
from kgcap.runtime.devices import shapes_may_vary
from kgcap.runtime.heap import release_gaps
from kgcap.runtime.progress import progress_bar
from kgcap.text.repeats import repeated_pairs

_TIMES_A_CPUS_ROWS = {"cpu": 1, "cuda": 8}


def photos_at_once(model: Searchable, decoding: Decoding, device: torch.device) -> int:
    """How many to search together, so that a wide beam takes no more memory than a narrow one."""
    return max(1, model.search.rows_at_once * _TIMES_A_CPUS_ROWS[device.type] // decoding.beam_size)


def beam_search(model: Searchable, batch: Batch, decoding: Decoding) -> Tensor:
    """Each photo's best finished caption, else its best unfinished: [photos, max_length]."""
    return n_best(model, batch, decoding, 1)[0][:, 0]


@torch.no_grad()
def n_best(model: Searchable, batch: Batch, decoding: Decoding, n: int) -> tuple[Tensor, Tensor]:
    """Captions [photos, n, max_length], the finished first, and their scores."""
    pad, start, end = model.tokenizer.pad, model.tokenizer.start, model.tokenizer.end
    memory, count, device = model.encode(batch), len(batch.prior), batch.prior.device
    size, like_generate = decoding.beam_size, model.search.like_generate
    places = max(n, size) if like_generate else n
    spares = size if like_generate and size > 1 else 0  # A beam of 1 is greedy.
    best = torch.full((count, places, model.max_length), pad, device=device)
    best_scores = batch.prior.new_full((count, places), -torch.inf)

    def keep_best(beams: Tensor, scores: Tensor, rank: Callable[[Tensor, Tensor], Tensor]) -> None:
        beams = torch.cat([best[photos], beams], 1)
        scores = torch.cat([best_scores[photos], scores], 1)
        kept = rank(beams, scores).argsort(dim=1, descending=True, stable=True)[:, :places]
        best[photos] = beams.take_along_dim(kept[..., None], 1)
        best_scores[photos] = scores.gather(1, kept)

    def merit(captions: Tensor, scores: Tensor) -> Tensor:
        return scores / (captions != pad).sum(-1) ** decoding.length_penalty

    photos = torch.arange(count, device=device)
    beams, scores = best[:, :1].clone(), best_scores.new_zeros(count, 1)
    tokens, state = torch.full_like(photos, start)[:, None], model.start(memory, photos)
    for position in range(model.max_length):
        width = scores.shape[1]
        logits, state = model.step(memory, photos.repeat_interleave(width), state, tokens.flatten())
        totals = scores[..., None] + logits.log_softmax(1).unflatten(0, (-1, width))
        totals = discourage_repeats(totals, beams[..., :position], decoding.repeat_penalty)
        totals = totals.flatten(1)
        if position == 0:  # To an unsure model, the empty caption is likelier than any other.
            totals[:, end] = -torch.inf
        scores, choices = totals.topk(min(size + spares, totals.shape[1]))
        parents, tokens = choices // logits.shape[1], choices % logits.shape[1]
        beams = beams.take_along_dim(parents[..., None], 1)
        beams[..., position] = tokens

        finished = scores.masked_fill(tokens != end, -torch.inf)
        keep_best(beams[:, :size], finished[:, :size], rank=merit)
        scores = scores.masked_fill(tokens == end, -torch.inf)
        if spares:
            scores, kept = scores.topk(min(size, scores.shape[1]))
            parents, tokens = parents.gather(1, kept), tokens.gather(1, kept)
            beams = beams.take_along_dim(kept[..., None], 1)

        rows = torch.arange(len(photos), device=device)[:, None] * width + parents
        # Scores only fall, so a beam can do no better than keep its score to the length limit.
        length = position + 1 if like_generate else model.max_length
        hope = scores.amax(1) / length**decoding.length_penalty
        going = hope > merit(best[photos, -1], best_scores[photos, -1])
        scores = scores.masked_fill(~going[:, None], -torch.inf)
        if shapes_may_vary(photos):
            if not going.any():
                return best[:, :n], best_scores[:, :n]
            photos, beams, scores, tokens, rows = (
                part[going] for part in (photos, beams, scores, tokens, rows)
            )
        state = model.reorder(state, rows.flatten())

    # Unfinished beams take only the empty places.
    keep_best(beams, scores, rank=lambda _, scores: scores.isfinite())
    return best[:, :n], best_scores[:, :n]


def discourage_repeats(totals: Tensor, said: Tensor, penalty: float) -> Tensor:
    """Lower each token that has followed the last one before. `said` is [photos, beams, length]."""
    if not penalty or said.shape[2] < 2:
        return totals
    would_repeat = said[..., :-1] == said[..., -1:]
    lowered = totals.gather(2, said[..., 1:]) - penalty * would_repeat
    return totals.scatter_reduce(2, said[..., 1:], lowered, "amin")


class Hypothesis(NamedTuple):
    ids: list[int]
    """With the end token, unless it was cut off."""
    score: float
    """Its log probability, minus the penalties for repeats."""

    def log_probability(self, decoding: Decoding) -> float:
        return self.score + decoding.repeat_penalty * repeated_pairs(self.ids)

    def merit(self, decoding: Decoding) -> float:
        return self.score / len(self.ids) ** decoding.length_penalty


def hypotheses(
    model: Searchable, batch: Batch, decoding: Decoding, n: int
) -> list[list[Hypothesis]]:
    """`n_best` as lists, without padding and empty places."""
    pad, (captions, scores) = model.tokenizer.pad, n_best(model, batch, decoding, n)
    return [
        [
            Hypothesis([token for token in ids if token != pad], score)
            for ids, score in zip(*own, strict=True)
            if score != -math.inf
        ]
        for own in zip(captions.tolist(), scores.tolist(), strict=True)
    ]


def search_all(
    model: Searchable, split: SplitReader, decoding: Decoding, n: int = 1
) -> list[list[Hypothesis]]:
    """Every photo's `n` best captions, on the first rank."""
    photos, size = range(len(split)), photos_at_once(model, decoding, split.device)

    def decode(batches: Sequence[range]) -> Iterator[list[list[Hypothesis]]]:
        return (hypotheses(model, batch, decoding, n) for batch in split.batches(batches))

    found = []
    with progress_bar("decoding", len(photos), "photo") as progress:
        for batch in ranks.map_in_turns(decode, [photos[s : s + size] for s in photos[::size]]):
            found += batch
            progress.update(len(batch))
            release_gaps()
    return found
