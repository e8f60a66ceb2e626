"""Why a model chose each word of a caption: the first paper's figures 3, 5 and 6, as numbers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

import torch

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


@torch.no_grad()
def explain_words(
    model: TrainedModel, batch: Batch, objects: list[str], ids: list[int]
) -> Iterator[ExplainedWord]:
    """Replay the caption of a batch's one photo, with and without knowledge."""
    network, guided, tokenizer = model.network, model.with_knowledge(), model.network.tokenizer
    photo = torch.zeros(1, dtype=torch.long, device=network.device)
    memory, guided_memory = network.encode(batch), guided.encode(batch)
    state, read = network.start(memory, photo), photo.new_tensor([tokenizer.start, *ids])
    said = takewhile(lambda token: token not in (tokenizer.end, tokenizer.pad), ids)
    for position, chosen in enumerate(said, 1):
        last = read[position - 1 : position]
        (plain,), after = network.step(memory, photo, state, last)
        (logits,), _ = guided.step(guided_memory, photo, state, last)
        regions = network.region_weights(memory, photo, state, after)
        context = network.context_weights(read[:position])
        word, state = tokenizer.token_text(chosen), after
        is_boosted = model.knowledge_weight and batch.prior[0, chosen]
        yield ExplainedWord(
            word,
            logits.softmax(0)[chosen].item(),
            plain.softmax(0)[chosen].item(),
            model.knowledge.source_of(word, objects) if is_boosted else None,
            None if regions is None else regions[0].tolist(),
            None if context is None else context.tolist(),
        )
