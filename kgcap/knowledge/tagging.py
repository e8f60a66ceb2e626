"""From a photo's SigLIP vector to its tags, and their p_k."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from kgcap.knowledge.examples import Recogniser
from kgcap.knowledge.tag_set import TagSet, unpacked

# All chosen on photos of nouns that were held out of Flickr8k: see docs/results.md.
_CENTRING = 0.3
_SHARPNESS = 50.0
_EVERYDAY = 0.3
_SUPPORT = 0.5
_BACK_OFF = 0.3
_SAME_THING = 0.5
_LEAST_P = 0.1
_RARE, _COMMON = 5, 2000
_CONSIDERED = 20


class Tag(NamedTuple):
    entry: int
    p: float
    path: tuple[str, ...] = ()
    """The ConceptNet edges behind it, as "stallion IsA horse"."""


class Tagger:
    def __init__(self, tag_set: TagSet) -> None:
        self._settings, self._entries = tag_set.settings, tag_set.entries
        self._meanings, background = unpacked(tag_set.meanings), unpacked(tag_set.background)
        self._senses = senses(self._meanings)
        # A name that suits every photo a little says little of any.
        self._offsets = -_CENTRING * self._meanings @ background.mean(0)
        self._is_own = torch.tensor([entry.is_own for entry in self._entries])
        if self._settings.reasoning:
            edges = torch.tensor([entry.concept.edges for entry in self._entries])
            everyday = edges.where(~self._is_own, edges.max()).log1p()
            self._offsets += _EVERYDAY * everyday / _SHARPNESS
        rows = {entry.concept.name: n for n, entry in enumerate(self._entries) if entry.is_own}
        self._shown = [rows[name] for name in tag_set.examples]
        self._offsets[self._shown] = -torch.inf
        examples = list(map(unpacked, tag_set.examples.values()))
        self._recognise = Recogniser(examples, background) if examples else None

    def __call__(self, photos: Tensor) -> Iterator[list[Tag]]:
        """`photos` are unit vectors. The strongest tags come first."""
        scores = _SHARPNESS * (photos @ self._meanings.T + self._offsets)
        best, entries = scores.topk(min(_CONSIDERED, scores.shape[1]))
        likelihoods = (best - best[:, :1]).exp()
        shown = self._recognise(photos) if self._recognise else ([] for _ in photos)
        for own, p, seen in zip(entries, likelihoods, shown, strict=True):
            tags = list(map(Tag, own.tolist(), p.tolist()))
            if self._settings.reasoning:
                tags = self._backed_off(self._supported(tags))
            yield self._weighted([*(Tag(self._shown[n], 1.0) for n in seen), *self._distinct(tags)])

    def _supported(self, tags: list[Tag]) -> list[Tag]:
        """A tag falls, unless ConceptNet finds it with another: a surfboard with a wave."""

        def supported(tag: Tag) -> Tag:
            own = self._entries[tag.entry].concept
            others = ((other.p, self._entries[other.entry].concept) for other in tags)
            near = [(p, c.name) for p, c in others if c.name in own.nearby or own.name in c.nearby]
            p, name = max(near, default=(0.0, ""))
            path = (f"{own.name} LocatedNear {name}",) if p >= _LEAST_P else ()
            return Tag(tag.entry, tag.p * (1 + _SUPPORT * p), path)

        return [supported(tag) for tag in tags]

    def _backed_off(self, tags: list[Tag]) -> list[Tag]:
        """A tag gives way to its kind, unless it fits far better: a stallion is a horse."""
        named = {self._entries[tag.entry].concept.name: tag for tag in tags}

        def backed_off(tag: Tag) -> Tag:
            own = self._entries[tag.entry]
            for name in () if own.is_own else own.concept.kinds:
                kind = named.get(name)
                is_broader = kind and self._entries[kind.entry].concept.edges > own.concept.edges
                if kind and is_broader and tag.p > kind.p >= _BACK_OFF * tag.p:
                    return Tag(kind.entry, tag.p, (f"{own.concept.name} IsA {name}", *tag.path))
            return tag

        return list(map(backed_off, tags))

    def _distinct(self, tags: list[Tag]) -> list[Tag]:
        strongest = max(tag.p for tag in tags)
        scaled = [tag._replace(p=tag.p / strongest) for tag in tags]
        scaled = [tag for tag in scaled if tag.p >= _LEAST_P]
        return sorted(scaled, key=lambda tag: (not self._is_sure_own(tag), -tag.p))

    def _is_sure_own(self, tag: Tag) -> bool:
        return self._entries[tag.entry].is_own and tag.p >= _BACK_OFF

    def _weighted(self, tags: list[Tag]) -> list[Tag]:
        """One name for each thing, and the less the model would say it, the more p_k."""
        kept: list[Tag] = []
        for tag in tags:
            likeness = self._senses[[other.entry for other in kept]] @ self._senses[tag.entry]
            if not (likeness > _SAME_THING).any():
                kept.append(tag)
        own = [tag for tag in kept if self._is_sure_own(tag)]
        built_in = [tag for tag in kept if not self._entries[tag.entry].is_own]
        weighted = [t._replace(p=t.p * self._rarity(t)) for t in built_in[: self._settings.tags]]
        return own + sorted((tag for tag in weighted if tag.p > 0), key=lambda tag: -tag.p)

    def _rarity(self, tag: Tag) -> float:
        if not self._settings.weighting:
            return 1.0
        uses = self._entries[tag.entry].uses
        return math.log(_COMMON / (uses + _RARE)) / math.log(_COMMON / _RARE)


def senses(meanings: Tensor) -> Tensor:
    """Without what all the texts share, so that unrelated things have a cosine near 0."""
    return normalize(meanings - meanings.mean(0))


def photo_vectors(pooled: Tensor) -> Tensor:
    """The same unit vectors from SigLIP's own output as from a features file's layer norm."""
    pooled = pooled.float().cpu()
    return normalize(pooled - pooled.mean(1, keepdim=True))
