"""Beam search, batched over photos."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor

from kgcap.decoding.settings import check_beam_size
from kgcap.models.batches import PhotoInputs
from kgcap.models.interface import CaptionModel, Memory, select_rows
from kgcap.runtime import ranks
from kgcap.runtime.devices import shapes_may_vary
from kgcap.runtime.progress import progress_bar
from kgcap.text.vocabulary import END, PAD, START

_ROWS_AT_ONCE = {"cpu": 384, "cuda": 3072}


def photos_at_once(beam_size: int, device: torch.device) -> int:
    """How many to search together, so that a wide beam takes no more memory than a narrow one."""
    check_beam_size(beam_size)
    return max(1, _ROWS_AT_ONCE[device.type] // beam_size)


def beam_search(model: CaptionModel, memory: Memory, beam_size: int) -> Tensor:
    """Each photo's best finished caption, else its best unfinished: [photos, max_length]."""
    return n_best(model, memory, beam_size, 1)[0][:, 0]


@torch.no_grad()
def n_best(model: CaptionModel, memory: Memory, beam_size: int, n: int) -> tuple[Tensor, Tensor]:
    """Captions [photos, n, max_length], the finished first, and their log probabilities."""
    check_beam_size(beam_size)
    count, device = len(memory[0]), memory[0].device
    best = torch.full((count, n, model.max_length), PAD, device=device)
    best_scores = memory[0].new_full((count, n), -torch.inf)

    def keep_best(beams: Tensor, scores: Tensor, rank: Callable[[Tensor, Tensor], Tensor]) -> None:
        beams = torch.cat([best[photos], beams], 1)
        scores = torch.cat([best_scores[photos], scores], 1)
        kept = rank(beams, scores).argsort(dim=1, descending=True, stable=True)[:, :n]
        best[photos] = beams.take_along_dim(kept[..., None], 1)
        best_scores[photos] = scores.gather(1, kept)

    def merit(captions: Tensor, scores: Tensor) -> Tensor:
        return scores / (captions != PAD).sum(-1) ** model.config.length_penalty

    photos = torch.arange(count, device=device)
    beams, scores = best[:, :1].clone(), best_scores.new_zeros(count, 1)
    words, state = torch.full_like(photos, START)[:, None], model.start(memory, photos)
    for position in range(model.max_length):
        width = scores.shape[1]
        logits, state = model.step(memory, photos.repeat_interleave(width), state, words.flatten())
        totals = (scores[..., None] + logits.log_softmax(1).unflatten(0, (-1, width))).flatten(1)
        if position == 0:  # To an unsure model, the empty caption is likelier than any other.
            totals[:, END] = -torch.inf
        scores, choices = totals.topk(min(beam_size, totals.shape[1]))
        parents, words = choices // logits.shape[1], choices % logits.shape[1]
        beams = beams.take_along_dim(parents[..., None], 1)
        beams[..., position] = words

        keep_best(beams, scores.masked_fill(words != END, -torch.inf), rank=merit)
        scores = scores.masked_fill(words == END, -torch.inf)

        rows = torch.arange(len(photos), device=device)[:, None] * width + parents
        if shapes_may_vary(photos):
            # Scores only fall, so a beam can do no better than keep its score to the length limit.
            hope = scores.amax(1) / model.max_length**model.config.length_penalty
            going = hope > merit(best[photos, -1], best_scores[photos, -1])
            if not going.any():
                return best, best_scores
            photos, beams, scores, words, rows = (
                part[going] for part in (photos, beams, scores, words, rows)
            )
        state = select_rows(state, rows.flatten())

    # Unfinished beams take only the empty places.
    keep_best(beams, scores, rank=lambda _, scores: scores.isfinite())
    return best, best_scores


@torch.no_grad()
def caption_all(model: CaptionModel, inputs: PhotoInputs, beam_size: int) -> list[list[int]]:
    """The token ids of every photo's caption, on the first rank. It turns dropout off."""
    model.eval()
    photos, size = range(len(inputs)), photos_at_once(beam_size, inputs.device)

    def decode(batches: Sequence[range]) -> Iterator[list[list[int]]]:
        for features, prior in inputs.batches(batches):
            yield beam_search(model, model.encode(features, prior), beam_size).tolist()

    captions = []
    with progress_bar("decoding", len(photos), "photo") as progress:
        for batch in ranks.map_in_turns(decode, [photos[s : s + size] for s in photos[::size]]):
            captions += batch
            progress.update(len(batch))
    return captions
