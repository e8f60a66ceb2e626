"""From photos' regions to captions in words, and their explanations."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from kgcap.decoding.beam import n_best
from kgcap.decoding.explanation import Explanation, explain_words
from kgcap.errors import KgcapError, some
from kgcap.knowledge.prior import WordPrior
from kgcap.models.folder import TrainedModel
from kgcap.text.joining import caption_text
from kgcap.vision.regions import Regions


class Candidate(NamedTuple):
    caption: str
    log_probability: float


class Decoded(NamedTuple):
    candidates: list[Candidate]
    """The best first."""
    explanation: Explanation | None
    """Of the best."""


class Decoder:
    def __init__(self, model: TrainedModel, class_names: Sequence[str]) -> None:
        if other := sorted(set(class_names) ^ model.knowledge.words.keys()):
            raise KgcapError(
                f"{model.features['detector']} is not the detector that the model was trained "
                f"with: only one of them has {some(other, 5)}. Put that one back."
            )
        self._model, self._class_names = model, class_names
        self._prior = WordPrior(model.knowledge, model.vocabulary)

    @torch.no_grad()
    def __call__(
        self, regions: Regions, beam_size: int, n: int, knowledge_weight: float, explain: bool
    ) -> Iterator[Decoded]:
        model, network = self._model, self._model.network
        objects = [
            model.knowledge.top_objects([self._class_names[c] for c in classes], scores)
            for classes, scores in zip(regions.classes, regions.scores.tolist(), strict=True)
        ]
        device = network.output.weight.device
        # Rounded as in a features file, so that a photo gets the caption that `evaluate` gave it.
        features = regions.features.to(device, torch.float16)
        prior = torch.from_numpy(np.stack(list(map(self._prior, objects)))).to(device)
        memory = network.encode(features, prior, knowledge_weight)
        found = (part.tolist() for part in n_best(network, memory, beam_size, n))
        for photo, (captions, scores) in enumerate(zip(*found, strict=True)):
            candidates = [
                Candidate(caption_text(ids, model.vocabulary), score)
                for ids, score in zip(captions, scores, strict=True)
                if score != -math.inf
            ]
            explanation = None
            if explain:
                own = (features[photo, None], prior[photo, None], objects[photo], captions[0])
                explanation = Explanation(
                    candidates[0].caption,
                    list(explain_words(model, *own, knowledge_weight)),
                    objects[photo],
                    regions.boxes[photo].tolist(),
                    knowledge_weight,
                )
            yield Decoded(candidates, explanation)
