"""Recognising a thing from a few example photos of it."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

# Chosen on Flickr8k's nouns, with three examples each.
_SHRINKAGE = 3.0
_LEAST_COSINE, _LEAST_FOR_ONE_EXAMPLE = 0.2, 0.3
_SHARE_OF_THEIR_OWN = 0.6


class Recogniser:
    """A photo shows the thing if it is nearly as like the examples as they are like each other.

    The ways in which the background photos usually differ, such as their setting, count for less.
    """

    def __init__(self, examples: Sequence[Tensor], background: Tensor) -> None:
        self._centre = background.mean(0)
        centred, identity = background - self._centre, torch.eye(background.shape[1])
        covariance = centred.T @ centred / len(centred)
        shrunk = covariance + (_SHRINKAGE * covariance.diag().mean() + 1e-9) * identity
        self._whitening = torch.linalg.cholesky(shrunk.inverse())
        whitened = list(map(self._whitened, examples))
        self._prototypes = normalize(torch.stack([own.sum(0) for own in whitened]))
        self._thresholds = torch.tensor(list(map(_threshold, whitened)))

    def __call__(self, photos: Tensor) -> Iterator[list[int]]:
        """For each photo, which of the things it shows, the surest first."""
        for margins in self._whitened(photos) @ self._prototypes.T - self._thresholds:
            yield [n for n in margins.argsort(descending=True).tolist() if margins[n] > 0]

    def _whitened(self, photos: Tensor) -> Tensor:
        return normalize((photos - self._centre) @ self._whitening)


def _threshold(examples: Tensor) -> float:
    if len(examples) == 1:
        return _LEAST_FOR_ONE_EXAMPLE
    with_the_others = (normalize(examples.sum(0) - examples) * examples).sum(1).mean()
    return max(_LEAST_COSINE, _SHARE_OF_THEIR_OWN * float(with_the_others))
