"""Beam search, batched over photos."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from kgcap.decoding.settings import Decoding
from kgcap.models.batches import Batch
from kgcap.models.interface import Searchable
from kgcap.models.split_reader import SplitReader
from kgcap.runtime import ranks
from kgcap.runtime.devices import shapes_may_vary
from kgcap.runtime.progress import progress_bar

_ROWS_AT_ONCE = {"cpu": 384, "cuda": 3072}


def photos_at_once(decoding: Decoding, device: torch.device) -> int:
    """How many to search together, so that a wide beam takes no more memory than a narrow one."""
    return max(1, _ROWS_AT_ONCE[device.type] // decoding.beam_size)


def beam_search(model: Searchable, batch: Batch, decoding: Decoding) -> Tensor:
    """Each photo's best finished caption, else its best unfinished: [photos, max_length]."""
    return n_best(model, batch, decoding, 1)[0][:, 0]


@torch.no_grad()
def n_best(model: Searchable, batch: Batch, decoding: Decoding, n: int) -> tuple[Tensor, Tensor]:
    """Captions [photos, n, max_length], the finished first, and their log probabilities."""
    pad, start, end = model.tokenizer.pad, model.tokenizer.start, model.tokenizer.end
    memory, count, device = model.encode(batch), len(batch.prior), batch.prior.device
    best = torch.full((count, n, model.max_length), pad, device=device)
    best_scores = batch.prior.new_full((count, n), -torch.inf)

    def keep_best(beams: Tensor, scores: Tensor, rank: Callable[[Tensor, Tensor], Tensor]) -> None:
        beams = torch.cat([best[photos], beams], 1)
        scores = torch.cat([best_scores[photos], scores], 1)
        kept = rank(beams, scores).argsort(dim=1, descending=True, stable=True)[:, :n]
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
        totals = (scores[..., None] + logits.log_softmax(1).unflatten(0, (-1, width))).flatten(1)
        if position == 0:  # To an unsure model, the empty caption is likelier than any other.
            totals[:, end] = -torch.inf
        scores, choices = totals.topk(min(decoding.beam_size, totals.shape[1]))
        parents, tokens = choices // logits.shape[1], choices % logits.shape[1]
        beams = beams.take_along_dim(parents[..., None], 1)
        beams[..., position] = tokens

        keep_best(beams, scores.masked_fill(tokens != end, -torch.inf), rank=merit)
        scores = scores.masked_fill(tokens == end, -torch.inf)

        rows = torch.arange(len(photos), device=device)[:, None] * width + parents
        if shapes_may_vary(photos):
            # Scores only fall, so a beam can do no better than keep its score to the length limit.
            hope = scores.amax(1) / model.max_length**decoding.length_penalty
            going = hope > merit(best[photos, -1], best_scores[photos, -1])
            if not going.any():
                return best, best_scores
            photos, beams, scores, tokens, rows = (
                part[going] for part in (photos, beams, scores, tokens, rows)
            )
        state = model.reorder(state, rows.flatten())

    # Unfinished beams take only the empty places.
    keep_best(beams, scores, rank=lambda _, scores: scores.isfinite())
    return best, best_scores


def caption_all(model: Searchable, split: SplitReader, decoding: Decoding) -> list[list[int]]:
    """The token ids of every photo's caption, on the first rank."""
    photos, size = range(len(split)), photos_at_once(decoding, split.device)

    def decode(batches: Sequence[range]) -> Iterator[list[list[int]]]:
        return (beam_search(model, batch, decoding).tolist() for batch in split.batches(batches))

    captions = []
    with progress_bar("decoding", len(photos), "photo") as progress:
        for batch in ranks.map_in_turns(decode, [photos[s : s + size] for s in photos[::size]]):
            captions += batch
            progress.update(len(batch))
    return captions
