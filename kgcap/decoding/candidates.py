"""From photos' regions to their best captions as text, with explanations."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import torch

from kgcap.data.pixels import Source
from kgcap.decoding.beam import hypotheses
from kgcap.decoding.explanation import Explanation, explain_tagged, explain_words
from kgcap.decoding.model_inputs import ModelInputs
from kgcap.decoding.reranking import Found, Reranker
from kgcap.decoding.settings import Decoding
from kgcap.decoding.tag_guide import TagGuide
from kgcap.knowledge.tagging import Tag
from kgcap.models.batches import Batch
from kgcap.models.ensemble import Partner, with_partners
from kgcap.models.folder import TrainedModel
from kgcap.models.interface import Searchable
from kgcap.models.with_knowledge import WithKnowledge
from kgcap.runtime.model_names import Locate, as_given
from kgcap.vision.regions import Regions

Find = Callable[[Searchable, Batch, Decoding], Found]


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
        self._model, self._inputs, self._locate = model, ModelInputs(model, class_names), locate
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
        find: Find | None = None,
        partners: Sequence[Partner] = (),
    ) -> Iterator[Decoded]:
        """`find` takes the place of beam search. With `partners`, the models decode as one."""
        model = replace(self._model, knowledge_weight=knowledge_weight)
        batch, tags = self._inputs.batch(regions), list[list[Tag]]()
        searched = with_partners(model.with_knowledge(), partners)
        if guide := self._guide if knowledge_weight else None:
            batch, tags = guide.steer(batch, photos, regions.features)
            named = guide.with_names(with_partners(model.network, partners))
            searched = WithKnowledge(named, knowledge_weight)
        batch, tokenizer = batch.to(model.network.device), searched.tokenizer
        find = find or partial(hypotheses, n=max(n, decoding.candidates))
        found = find(searched, batch, decoding)
        objects = self._inputs.objects(regions) if explain else []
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
                weight = knowledge_weight if model.uses_knowledge else 0.0
                explanation = Explanation(
                    candidates[0].caption, words, names or objects[photo], boxes, weight
                )
            confidence = round(math.exp(candidates[0].log_probability / len(ids)), 3)
            yield Decoded(candidates, explanation, confidence, ids[-1] != tokenizer.end, names)
