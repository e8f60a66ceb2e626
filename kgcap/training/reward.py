"""CIDEr-D on token ids, as tensor code: the reward of equation 17.

The end token counts as a word, in candidates, references and frequencies alike. Without it,
captions learn to stop on a fragment that many references share, such as "with a".
"""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from kgcap.storage.arrays import Origin, read_arrays, write_arrays
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import PAD
from kgcap.training.ngrams import NO_GRAM, count_ngrams, pack_ngrams

_SIGMA = 6.0
_HOPELESS_GAP = 100
_PHOTOS_AT_ONCE = 2048


@dataclass(frozen=True)
class CiderReward:
    grams: Tensor
    """The n-grams of the training captions, sorted."""
    idf: Tensor
    """For each of them, log(photos / photos whose captions hold it)."""
    unseen_idf: float
    """log(photos)"""

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> Self:
        photos, once_a_photo = range(len(corpus)), []
        for start in photos[::_PHOTOS_AT_ONCE]:
            captions = torch.from_numpy(corpus.padded(photos[start : start + _PHOTOS_AT_ONCE]))
            grams = pack_ngrams(captions.permute(2, 1, 0)).flatten(0, 2).T.sort().values
            is_new = grams != F.pad(grams[:, :-1], (1, 0), value=NO_GRAM)
            once_a_photo.append(grams[is_new & (grams != NO_GRAM)])
        grams, frequencies = torch.cat(once_a_photo).unique(return_counts=True)
        idf = (len(corpus) / frequencies.double()).log().float()
        return cls(grams, idf, math.log(len(corpus)))

    def __call__(self, candidates: Tensor, references: Tensor) -> Tensor:
        """Score candidates [photos, k, length] against references [photos, m, length']."""
        # Cutting off a longer reference changes no score, since its length penalty is 0 anyway.
        references = references[..., : candidates.shape[-1] + _HOPELESS_GAP]
        # Photos go last, so that each operation runs over long, contiguous rows. From here the
        # axes are [order, position, k, m, photos].
        candidates = candidates.permute(2, 1, 0)[:, :, None].contiguous()
        references = references.permute(2, 1, 0)[:, None].contiguous()
        counts, squared_idf, norms = self._vectors(candidates)
        _, _, reference_norms = self._vectors(references)

        matches = count_ngrams(candidates, references)
        # An n-gram stands at `counts` positions, and each takes its share of the clipped product.
        products = (torch.minimum(counts, matches) * matches * (squared_idf / counts)).sum(1)
        scale = norms * reference_norms
        similarity = torch.where(scale > 0, products / scale, 0).mean(0)

        lengths, reference_lengths = (candidates != PAD).sum(0), (references != PAD).sum(0)
        penalised = similarity * torch.exp(-((lengths - reference_lengths) ** 2) / (2 * _SIGMA**2))
        return 10 * (penalised.sum(1) / (reference_lengths > 0).sum(1).clamp(min=1)).T

    def _vectors(self, captions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each position's count and squared idf, and the norm of each order's TF-IDF vector."""
        grams, counts = pack_ngrams(captions), count_ngrams(captions, captions)
        places = torch.searchsorted(self.grams, grams).clamp(max=len(self.grams) - 1)
        idf = torch.where(self.grams.take(places) == grams, self.idf.take(places), self.unseen_idf)
        squared_idf = idf.square() * (grams != NO_GRAM)
        return counts, squared_idf, (counts * squared_idf).sum(1).sqrt()

    def to(self, device: torch.device) -> Self:
        return replace(self, grams=self.grams.to(device), idf=self.idf.to(device))

    def save(self, path: Path, origin: Origin) -> None:
        table = {"grams": self.grams.cpu().numpy(), "idf": self.idf.cpu().numpy()}
        write_arrays(path, table | {"unseen_idf": np.array(self.unseen_idf)}, origin)

    @classmethod
    def load(cls, path: Path, origin: Origin) -> Self:
        stored = {k: torch.from_numpy(array) for k, array in read_arrays(path, origin).items()}
        return cls(stored["grams"], stored["idf"], stored["unseen_idf"].item())
