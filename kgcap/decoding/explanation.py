"""Why a model chose each word of a caption: the first paper's figures 3, 5 and 6, as numbers."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from kgcap.knowledge.prior import RelatedWord
from kgcap.models.folder import TrainedModel
from kgcap.text.vocabulary import START, before_end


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
    model: TrainedModel,
    features: Tensor,
    prior: Tensor,
    objects: list[str],
    ids: list[int],
    knowledge_weight: float,
) -> Iterator[ExplainedWord]:
    """Replay one photo's caption, from its features [1, regions, width] and p_k [1, tokens]."""
    network, photo = model.network, torch.zeros(1, dtype=torch.long, device=features.device)
    memory, boosts = network.encode(features, prior, knowledge_weight), knowledge_weight * prior[0]
    state, read = network.start(memory, photo), photo.new_tensor([START, *ids])
    for position, chosen in enumerate(before_end(ids), 1):
        (logits,), after = network.step(memory, photo, state, read[position - 1 : position])
        regions = network.region_weights(memory, photo, state, after)
        context = network.context_weights(read[:position])
        word, state = model.vocabulary.tokens[chosen], after
        yield ExplainedWord(
            word,
            logits.softmax(0)[chosen].item(),
            (logits - boosts).softmax(0)[chosen].item(),
            model.knowledge.source_of(word, objects) if boosts[chosen] else None,
            None if regions is None else regions[0].tolist(),
            None if context is None else context.tolist(),
        )
