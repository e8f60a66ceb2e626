"""Why a model chose each word of a caption: the first paper's figures 3, 5 and 6, as numbers."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import torch
from torch import Tensor

from kgcap.knowledge.prior import RelatedWord
from kgcap.models.batches import Batch
from kgcap.models.folder import TrainedModel


@dataclass(frozen=True)
class ExplainedWord:
    word: str
    probability: float
    without_knowledge: float
    """Its probability after the same words, had lambda been 0."""
    source: tuple[str, RelatedWord] | None
    """The object and the edge that boosted it."""
    region_weights: list[float] | None
    """alpha of equation 6, if the model attends to regions."""
    context_weights: list[float] | None
    """beta of equation 2, over the start token and the earlier words, if it attends to words."""


@dataclass(frozen=True)
class Explanation:
    caption: str
    words: list[ExplainedWord]
    objects: list[str]
    """The classes that called up words."""
    boxes: list[list[float]]
    """Each region's left, top, right and bottom, as fractions of the photo."""
    knowledge_weight: float


class _Step(NamedTuple):
    token: int
    probability: float
    without_knowledge: float
    regions: Tensor | None
    context: Tensor | None


@torch.no_grad()
def explain_words(
    model: TrainedModel, batch: Batch, objects: list[str], ids: list[int]
) -> Iterator[ExplainedWord]:
    """A word of several tokens has their joint probability, and its first token's attention."""
    tokenizer, words = model.network.tokenizer, list[list[_Step]]()
    for step in _replay(model, batch, ids):
        if tokenizer.starts_word(step.token) or not words:
            words.append([])
        words[-1].append(step)
    related = {entry.word for name in objects for entry in model.knowledge.words[name]}
    for steps in words:
        first = steps[0]
        boosted = [word for word in sorted(related) if tokenizer.token_of(word) == first.token]
        sources = filter(None, (model.knowledge.source_of(word, objects) for word in boosted))
        yield ExplainedWord(
            tokenizer.text(step.token for step in steps),
            math.prod(step.probability for step in steps),
            math.prod(step.without_knowledge for step in steps),
            max(sources, key=lambda s: s[1].p, default=None) if model.knowledge_weight else None,
            None if first.regions is None else first.regions[0].tolist(),
            None if first.context is None else first.context.tolist(),
        )


def _replay(model: TrainedModel, batch: Batch, ids: list[int]) -> Iterator[_Step]:
    """The caption of a batch's one photo, with and without knowledge."""
    network, guided, tokenizer = model.network, model.with_knowledge(), model.network.tokenizer
    photo = torch.zeros(1, dtype=torch.long, device=network.device)
    memory = network.encode(batch)
    guided_memory = memory if guided is network else guided.encode(batch)
    state, read = network.start(memory, photo), photo.new_tensor([tokenizer.start, *ids])
    said = takewhile(lambda token: token not in (tokenizer.end, tokenizer.pad), ids)
    for position, chosen in enumerate(said, 1):
        last = read[position - 1 : position]
        plain, after = network.step(memory, photo, state, last)
        logits = plain if guided is network else guided.step(guided_memory, photo, state, last)[0]
        yield _Step(
            chosen,
            logits.softmax(1)[0, chosen].item(),
            plain.softmax(1)[0, chosen].item(),
            network.region_weights(memory, photo, state, after),
            network.context_weights(read[:position]),
        )
        state = after
