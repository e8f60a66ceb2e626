"""From photos' regions to their best captions as text, with explanations."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch

from kgcap.decoding.beam import n_best
from kgcap.decoding.explanation import Explanation, explain_words
from kgcap.decoding.settings import Decoding
from kgcap.errors import KgcapError, some
from kgcap.models.batches import Batch, BatchBuilder
from kgcap.models.folder import TrainedModel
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
    def __init__(self, model: TrainedModel, class_names: Sequence[str]) -> None:
        if other := sorted(set(class_names) ^ model.knowledge.words.keys()):
            raise KgcapError(
                f"{model.features['detector']} is not the detector that the model was trained "
                f"with: only one of them has {some(other, 5)}. Put that one back."
            )
        self._model, self._class_names = model, class_names
        self._build = BatchBuilder(model.knowledge, model.network.tokenizer)

    @torch.no_grad()
    def __call__(
        self, regions: Regions, decoding: Decoding, n: int, knowledge_weight: float, explain: bool
    ) -> Iterator[Decoded]:
        model = replace(self._model, knowledge_weight=knowledge_weight)
        objects = [
            model.knowledge.top_objects([self._class_names[c] for c in classes], scores)
            for classes, scores in zip(regions.classes, regions.scores.tolist(), strict=True)
        ]
        batch = self._build(regions.features, objects).to(model.network.device)
        found = (part.tolist() for part in n_best(model.with_knowledge(), batch, decoding, n))
        for photo, (captions, scores) in enumerate(zip(*found, strict=True)):
            candidates = [
                Candidate(model.network.tokenizer.text(ids), score)
                for ids, score in zip(captions, scores, strict=True)
                if score != -math.inf
            ]
            explanation = None
            if explain:
                alone = Batch(*(part[photo, None] for part in batch))
                explanation = Explanation(
                    candidates[0].caption,
                    list(explain_words(model, alone, objects[photo], captions[0])),
                    objects[photo],
                    regions.boxes[photo].tolist(),
                    knowledge_weight,
                )
            yield Decoded(candidates, explanation)
