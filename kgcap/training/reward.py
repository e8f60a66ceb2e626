"""CIDEr-D on token ids, as tensor code: the reward of equation 17.

The end token counts as a word, in candidates, references and frequencies alike. Without it,
captions learn to stop on a fragment that many references share, such as "with a".
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from kgcap.arrays import read_arrays, write_arrays
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import PAD

_ORDERS = 4
_SIGMA = 6.0
# n-grams are numbers in this base, modulo 2**64. It is odd and irregular, so any number of words
# fits; among COCO's ten million n-grams, the chance that any two collide is about 3 in a million.
_BASE = 0x5851F42D4C957F2D
_NO_GRAM = 0
_PHOTOS_AT_ONCE = 2048


@dataclass(frozen=True)
class CiderReward:
    grams: Tensor
    """The sorted n-grams of the training captions."""
    idf: Tensor
    """log(photos / photos whose captions hold the n-gram), for each."""
    unseen_idf: Tensor
    """log(photos)"""

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> Self:
        photos, once_a_photo = range(len(corpus)), []
        for start in photos[::_PHOTOS_AT_ONCE]:
            captions = torch.from_numpy(corpus.padded(photos[start : start + _PHOTOS_AT_ONCE]))
            grams = _ngrams(captions).flatten(1).sort().values
            is_new = grams != F.pad(grams[:, :-1], (1, 0), value=_NO_GRAM)
            once_a_photo.append(grams[is_new & (grams != _NO_GRAM)])
        grams, frequencies = torch.cat(once_a_photo).unique(return_counts=True)
        idf = (len(corpus) / frequencies.double()).log().float()
        return cls(grams, idf, torch.tensor(math.log(len(corpus))))

    def __call__(self, candidates: Tensor, references: Tensor) -> Tensor:
        """Score candidates [photos, k, length] against references [photos, m, length']."""
        grams, reference_grams = _ngrams(candidates), _ngrams(references)
        counts, squared_idf, norms = self._vectors(grams)
        _, _, reference_norms = self._vectors(reference_grams)

        # From here, axes are [photos, k, m, order, position].
        matches = _count(grams[:, :, None], reference_grams[:, None])
        # An n-gram stands at `counts` positions, and each takes its share of the clipped product.
        shares = (squared_idf / counts)[:, :, None]
        products = (torch.minimum(counts[:, :, None], matches) * matches * shares).sum(-1)
        scale = norms[:, :, None] * reference_norms[:, None]
        similarity = torch.where(scale > 0, products / scale, 0).mean(-1)

        lengths, reference_lengths = (candidates != PAD).sum(-1), (references != PAD).sum(-1)
        gaps = lengths[:, :, None] - reference_lengths[:, None]
        penalised = similarity * torch.exp(-(gaps**2) / (2 * _SIGMA**2))
        return 10 * penalised.sum(-1) / (reference_lengths > 0).sum(-1, keepdim=True).clamp(min=1)

    def _vectors(self, grams: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each position's count and squared idf, and the norm of each order's TF-IDF vector."""
        places = torch.searchsorted(self.grams, grams).clamp(max=len(self.grams) - 1)
        idf = torch.where(self.grams[places] == grams, self.idf[places], self.unseen_idf)
        squared_idf, counts = idf.square() * (grams != _NO_GRAM), _count(grams, grams)
        return counts, squared_idf, (counts * squared_idf).sum(-1).sqrt()

    def save(self, path: Path) -> None:
        write_arrays(path, {name: value.cpu().numpy() for name, value in vars(self).items()})

    @classmethod
    def load(cls, path: Path, device: torch.device) -> Self:
        return cls(**{k: torch.from_numpy(v).to(device) for k, v in read_arrays(path).items()})


def _ngrams(captions: Tensor) -> Tensor:
    """[..., length] to [..., order, length]: the n-gram that starts at each position."""
    grams, orders = torch.zeros_like(captions), []
    for word in F.pad(captions, (0, _ORDERS - 1), value=PAD).unfold(-1, _ORDERS, 1).unbind(-1):
        grams = (grams * _BASE + word).masked_fill(word == PAD, _NO_GRAM)
        orders.append(grams)
    return torch.stack(orders, -2)


def _count(grams: Tensor, among: Tensor) -> Tensor:
    return (grams[..., :, None] == among[..., None, :]).sum(-1, dtype=torch.float32)
