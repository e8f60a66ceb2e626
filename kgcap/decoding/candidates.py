"""From photos' regions to their best captions as text, with explanations."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import torch

from kgcap.data.pixels import Source
from kgcap.decoding.beam import hypotheses
from kgcap.decoding.explanation import Explanation, explain_tagged, explain_words
from kgcap.decoding.reranking import Reranker
from kgcap.decoding.settings import Decoding
from kgcap.decoding.tag_guide import TagGuide
from kgcap.errors import KgcapError, some
from kgcap.knowledge.tagging import Tag
from kgcap.models.batches import Batch, BatchBuilder
from kgcap.models.folder import TrainedModel
from kgcap.models.interface import Searchable
from kgcap.models.with_knowledge import WithKnowledge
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
    confidence: float
    """The geometric mean of the probabilities of the best's tokens."""
    is_cut_off: bool
    """Whether the best reached the length limit."""
    tags: list[str]
    """As the caption would name them."""


class CandidateSearch:
    def __init__(
        self, model: TrainedModel, class_names: Sequence[str], locate: Locate = as_given
    ) -> None:
        if other := sorted(set(class_names) ^ model.knowledge.words.keys()):
            raise KgcapError(
                f"{model.features['detector']} is not the detector that the model was trained "
                f"with: only one of them has {some(other, 5)}. Put that one back."
            )
        self._model, self._class_names, self._locate = model, class_names, locate
        self._build = BatchBuilder(model.knowledge, model.network.tokenizer)
        self._reranker = Reranker(model.decoding, model.network.device, locate)

    @cached_property
    def _guide(self) -> TagGuide | None:
        tag_set = self._model.tag_set
        if tag_set is None or tag_set.is_idle:
            return None
        return TagGuide(self._model, tag_set, self._locate)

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
        objects = self._objects(regions)
        batch, tags = self._build(regions.features, objects), list[list[Tag]]()
        searched: Searchable = model.with_knowledge()
        if guide := self._guide if knowledge_weight else None:
            tags = guide.tag(photos, regions.features)
            batch = guide.with_priors(batch, tags)
            searched = WithKnowledge(guide.network, knowledge_weight)
        batch, tokenizer = batch.to(model.network.device), searched.tokenizer
        found = hypotheses(searched, batch, decoding, max(n, decoding.candidates))
        for photo, own in enumerate(self._reranker(photos, found, tokenizer)):
            candidates = [
                Candidate(tokenizer.text(h.ids), h.log_probability(decoding)) for h in own[:n]
            ]
            names = [guide.entries[tag.entry].forms[0] for tag in tags[photo]] if guide else []
            ids, explanation = own[0].ids, None
            if explain:
                alone = Batch(*(part[photo, None] for part in batch))
                words = (
                    explain_tagged(model, guide, alone, tags[photo], ids)
                    if guide
                    else explain_words(model, alone, objects[photo], ids)
                )
                boxes = regions.boxes[photo].tolist()
                explanation = Explanation(
                    candidates[0].caption, words, names or objects[photo], boxes, knowledge_weight
                )
            confidence = round(math.exp(candidates[0].log_probability / len(ids)), 3)
            yield Decoded(candidates, explanation, confidence, ids[-1] != tokenizer.end, names)

    def _objects(self, regions: Regions) -> list[list[str]]:
        """Tags take their place."""
        if self._model.tag_set:
            return [[] for _ in regions.classes]
        return [
            self._model.knowledge.top_objects([self._class_names[c] for c in classes], scores)
            for classes, scores in zip(regions.classes, regions.scores.tolist(), strict=True)
        ]
