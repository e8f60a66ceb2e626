"""Why a model chose each word of a caption: the first paper's figures 3, 5 and 6, as numbers."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from typing import NamedTuple

import torch
from torch import Tensor

from kgcap.decoding.tag_guide import TagGuide
from kgcap.knowledge.names import FORMS
from kgcap.knowledge.prior import OWN_NAME, RelatedWord
from kgcap.knowledge.tagging import Tag
from kgcap.models.batches import Batch
from kgcap.models.folder import TrainedModel
from kgcap.models.tokenizer import Tokenizer
from kgcap.models.with_knowledge import WithKnowledge
from kgcap.models.with_names import WithNames


@dataclass(frozen=True)
class ExplainedWord:
    word: str
    probability: float
    without_knowledge: float
    """Its probability after the same words, had lambda been 0."""
    source: tuple[str, RelatedWord] | None
    """The object or tag, and the edge, that boosted it."""
    region_weights: list[float] | None
    """alpha of equation 6, if the model attends to regions."""
    context_weights: list[float] | None
    """beta of equation 2, over the start token and the earlier words, if it attends to words."""
    path: tuple[str, ...] = ()
    """For a tag: the word whose place it took, and the edges that join the two."""


@dataclass(frozen=True)
class Explanation:
    caption: str
    words: list[ExplainedWord]
    objects: list[str]
    """The detected classes or the tags that called up words."""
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
) -> list[ExplainedWord]:
    """For the one photo of a batch, with the knowledge of a detector's objects, or with none."""
    tokenizer, words = model.network.tokenizer, []
    related = {entry.word for name in objects for entry in model.knowledge.words[name]}
    for first, word in _words(_replay(model, batch, ids), tokenizer):
        boosted = [own for own in sorted(related) if tokenizer.token_of(own) == first]
        sources = filter(None, (model.knowledge.source_of(own, objects) for own in boosted))
        source = max(sources, key=lambda s: s[1].p, default=None)
        words.append(replace(word, source=source) if model.knowledge_weight else word)
    return words


@torch.no_grad()
def explain_tagged(
    model: TrainedModel, guide: TagGuide, batch: Batch, tags: list[Tag], ids: list[int]
) -> list[ExplainedWord]:
    own, by_entry = model.network.tokenizer, {tag.entry: tag for tag in tags}
    probabilities, read = _follow(
        guide.with_names(model.network), model.knowledge_weight, batch, ids
    )
    plain, steps = _replay(replace(model, knowledge_weight=0), batch, read), []
    for token, probability, step in zip(ids, probabilities, plain, strict=False):
        # What the model read is the word itself, unless it had no token for the name.
        is_itself = token < len(own) or guide.table.own_tokens[token - len(own)] == step.token
        without = step.without_knowledge * bool(is_itself)
        steps.append(step._replace(token=token, probability=probability, without_knowledge=without))

    def with_tag(token: int, word: ExplainedWord) -> ExplainedWord:
        tag, stand_in = by_entry[(token - len(own)) // FORMS], own.text([read[ids.index(token)]])
        source = guide.entries[tag.entry].concept.name, RelatedWord(word.word, OWN_NAME, tag.p)
        return replace(word, source=source, path=guide.path(tag.entry, stand_in))

    words = _words(steps, guide.tokenizer)
    return [with_tag(first, word) if first >= len(own) else word for first, word in words]


def _words(steps: Iterable[_Step], tokenizer: Tokenizer) -> Iterator[tuple[int, ExplainedWord]]:
    """Each with its first token. It has that one's attention, and its tokens' joint probability."""
    words = list[list[_Step]]()
    for step in steps:
        if tokenizer.starts_word(step.token) or not words:
            words.append([])
        words[-1].append(step)
    for own in words:
        first = own[0]
        word = ExplainedWord(
            tokenizer.text(step.token for step in own),
            math.prod(step.probability for step in own),
            math.prod(step.without_knowledge for step in own),
            None,
            None if first.regions is None else first.regions[0].tolist(),
            None if first.context is None else first.context.tolist(),
        )
        yield first.token, word


def _follow(
    named: WithNames, weight: float, batch: Batch, ids: list[int]
) -> tuple[list[float], list[int]]:
    """Each token's probability, and the token that the model itself read for it."""
    guided, photo = WithKnowledge(named, weight), batch.prior.new_zeros(1).long()
    memory, tokens = guided.encode(batch), photo.new_tensor([named.tokenizer.start, *ids])[:, None]
    state, probabilities, read = guided.start(memory, photo), [], []
    for last, chosen in pairwise(tokens):
        logits, state = guided.step(memory, photo, state, last)
        probabilities.append(logits.softmax(1)[0, chosen].item())
        read.append(int(named.as_read(memory[0], photo, state, chosen)))
    return probabilities, read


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
