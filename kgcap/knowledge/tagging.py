"""From a photo's SigLIP vector to its tags, and their p_k."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from kgcap.knowledge.examples import Recogniser
from kgcap.knowledge.tag_set import Entry, TagSet, unpacked

# All were chosen on photos of nouns that were held out of Flickr8k: see docs/results.md.
_SHARPNESS = 55.0  # From cosines to log odds.
_CENTRING = 0.3
_CONSIDERED = 20
_FAMILIAR = 0.99  # The quantile of the training photos that a novel photo beats.
DOUBT = {"en": 2.0, "zh": 4.0}  # Chinese captions name fewer things.
_EVERYDAY_FIT, _EVERYDAY = 0.45, 0.7
_SAME_THING = 0.5  # The cosine between two names' senses.
_SURE, _LEAST_P = 0.5, 0.3  # The likelihood that earns a p_k of 1, and the least p_k kept.
_RARE, _COMMON = 5, 2000  # Uses in the training captions.


class Tag(NamedTuple):
    entry: int
    p: float


class Tagger:
    def __init__(self, tag_set: TagSet) -> None:
        self._settings, self._entries = tag_set.settings, tag_set.entries
        self._meanings, background = unpacked(tag_set.meanings), unpacked(tag_set.background)
        self._senses = senses(self._meanings)
        usual = _SHARPNESS * background @ self._meanings.T
        self._familiar = usual.quantile(_FAMILIAR, 0)
        self._everyday = _everydayness(self._entries) * self._settings.reasoning
        # A name that suits every photo a little says little of any.
        self._offsets = _EVERYDAY_FIT * self._everyday - _CENTRING * usual.mean(0)

        self._is_own = torch.tensor([entry.is_own for entry in self._entries])
        rows = {entry.concept.name: n for n, entry in enumerate(self._entries) if entry.is_own}
        self._shown = [rows[name] for name in tag_set.examples]
        self._offsets[self._shown] = -torch.inf
        examples = list(map(unpacked, tag_set.examples.values()))
        self._recognise = Recogniser(examples, background) if examples else None

    def __call__(self, photos: Tensor) -> Iterator[list[Tag]]:
        """`photos` are unit vectors. The user's own concepts come first."""
        scores = _SHARPNESS * photos @ self._meanings.T
        best, entries = (scores + self._offsets).topk(min(_CONSIDERED, len(self._entries)))
        fits = best - best[:, :1]
        # The log odds that a person's caption would name each.
        evidence = fits + _EVERYDAY * self._everyday[entries]
        if self._settings.weighting:  # What training photos fit as well, the model has met.
            evidence += (scores - self._familiar).gather(1, entries) - self._settings.doubt
        # The user wants their names used, novel or not, wherever little fits better.
        evidence = evidence.where(~self._is_own[entries], 2 * fits)
        shown = self._recognise(photos) if self._recognise else ([] for _ in photos)
        for rows, own, seen in zip(entries.tolist(), evidence.sigmoid(), shown, strict=True):
            likelihoods = dict(zip(rows, own.tolist(), strict=True))
            likelihoods = {n: p for n, p in likelihoods.items() if n not in self._shown}
            yield self._chosen({self._shown[n]: 1.0 for n in seen} | likelihoods)

    def _chosen(self, likelihoods: dict[int, float]) -> list[Tag]:
        """One name for each thing."""
        own, built_in, kept = list[Tag](), list[Tag](), list[int]()
        for row in sorted(likelihoods, key=lambda n: (not self._is_own[n], -likelihoods[n])):
            entry, p = self._entries[row], min(1.0, likelihoods[row] / _SURE)
            if p < _LEAST_P or (self._senses[kept] @ self._senses[row] > _SAME_THING).any():
                continue
            kept.append(row)
            p *= _rarity(entry.uses) if self._settings.weighting else 1
            (own if entry.is_own else built_in).append(Tag(row, p))
        return own + [tag for tag in built_in if tag.p > 0][: self._settings.tags]


def _everydayness(entries: Sequence[Entry]) -> Tensor:
    """About 0 for a usual name. Those that people use have many edges and places, and one word."""
    places = Counter(name for entry in entries for name in entry.concept.nearby)

    def of(entry: Entry) -> float:
        own = entry.concept
        links = math.log1p(own.edges) / 2 + math.log1p(max(len(own.nearby), places[own.name])) / 2
        return 1.0 if entry.is_own else links - 4 - (" " in own.name) / 2

    return torch.tensor(list(map(of, entries)))


def _rarity(uses: int) -> float:
    return math.log(_COMMON / (uses + _RARE)) / math.log(_COMMON / _RARE)


def senses(meanings: Tensor) -> Tensor:
    """Without what all the texts share, so that unrelated things have a cosine near 0."""
    return normalize(meanings - meanings.mean(0))


def photo_vectors(pooled: Tensor) -> Tensor:
    """The same unit vectors from SigLIP's own output as from a features file's layer norm."""
    pooled = pooled.float().cpu()
    return normalize(pooled - pooled.mean(1, keepdim=True))
