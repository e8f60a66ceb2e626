"""From photos' regions to their best captions as text, with explanations."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch

from kgcap.data.pixels import Source
from kgcap.decoding.beam import hypotheses
from kgcap.decoding.explanation import Explanation, explain_words
from kgcap.decoding.reranking import Reranker
from kgcap.decoding.settings import Decoding
from kgcap.errors import KgcapError, some
from kgcap.models.batches import Batch, BatchBuilder
from kgcap.models.folder import TrainedModel
from kgcap.runtime.model_names import Locate, as_given
from kgcap.vision.regions import Regions


class Candidate(NamedTuple):
    caption: str
    log_probability: float


class Decoded(NamedTuple):
    candidates: list[Candidate]
    """The best first."""
    explanation: Explanation | None
    """Of the best."""


class CandidateSearch:
    def __init__(
        self, model: TrainedModel, class_names: Sequence[str], locate: Locate = as_given
    ) -> None:
        if other := sorted(set(class_names) ^ model.knowledge.words.keys()):
            raise KgcapError(
                f"{model.features['detector']} is not the detector that the model was trained "
                f"with: only one of them has {some(other, 5)}. Put that one back."
            )
        self._model, self._class_names = model, class_names
        self._build = BatchBuilder(model.knowledge, model.network.tokenizer)
        self._reranker = Reranker(model.decoding, model.network.device, locate)

    @torch.no_grad()
    def __call__(
        self,
        photos: Sequence[Source],
        regions: Regions,
        decoding: Decoding,
        n: int,
        knowledge_weight: float,
        explain: bool,
    ) -> Iterator[Decoded]:
        model = replace(self._model, knowledge_weight=knowledge_weight)
        objects = [
            model.knowledge.top_objects([self._class_names[c] for c in classes], scores)
            for classes, scores in zip(regions.classes, regions.scores.tolist(), strict=True)
        ]
        batch = self._build(regions.features, objects).to(model.network.device)
        tokenizer = model.network.tokenizer
        found = hypotheses(model.with_knowledge(), batch, decoding, max(n, decoding.candidates))
        for photo, own in enumerate(self._reranker(photos, found, tokenizer)):
            candidates = [
                Candidate(tokenizer.text(h.ids), h.log_probability(decoding)) for h in own[:n]
            ]
            explanation = None
            if explain:
                alone = Batch(*(part[photo, None] for part in batch))
                explanation = Explanation(
                    candidates[0].caption,
                    list(explain_words(model, alone, objects[photo], own[0].ids)),
                    objects[photo],
                    regions.boxes[photo].tolist(),
                    knowledge_weight,
                )
            yield Decoded(candidates, explanation)
