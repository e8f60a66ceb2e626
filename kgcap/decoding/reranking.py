"""Choosing among the captions that a search found, by how well they match the photo."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from kgcap.data.pixels import Source
from kgcap.decoding.beam import Hypothesis
from kgcap.decoding.settings import Decoding
from kgcap.models.tokenizer import Tokenizer
from kgcap.runtime.model_names import Locate, as_given

Found = Sequence[Sequence[Hypothesis]]
"""Each photo's hypotheses."""


class Reranker:
    """A caption's merit in the search, plus its weighted cosine with the photo."""

    def __init__(self, decoding: Decoding, device: torch.device, locate: Locate = as_given) -> None:
        self._matcher = None
        self.decoding = decoding
        """With the record of the weights that were loaded."""
        if decoding.reranker:
            from kgcap.vision.matching import Matcher

            self._matcher = Matcher(decoding.reranker, device, decoding.reranker_files, locate)
            self.decoding = replace(decoding, reranker_files=self._matcher.weights)

    def __call__(self, photos: Sequence[Source], found: Found, tokenizer: Tokenizer) -> Found:
        """The best first, and the finished before the unfinished. With no reranker, as they are."""
        if not self._matcher or all(len(own) == 1 for own in found):
            return found
        decoding = self.decoding

        def merit(candidate: tuple[Hypothesis, float]) -> tuple[bool, float]:
            own, cosine = candidate
            is_finished = own.ids[-1] == tokenizer.end
            return is_finished, own.merit(decoding) + decoding.reranker_weight * cosine

        texts = [[tokenizer.text(hypothesis.ids) for hypothesis in own] for own in found]
        matched = zip(found, self._matcher.cosines(photos, texts), strict=True)
        candidates = (zip(*own, strict=True) for own in matched)
        return [[h for h, _ in sorted(own, key=merit, reverse=True)] for own in candidates]
