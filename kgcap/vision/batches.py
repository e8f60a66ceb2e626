"""Photos as square batches of pixels."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from kgcap.prefetch import prefetch
from kgcap.vision.photos import Source, load_photo

Squares = dict[int, np.ndarray]
"""A photo at each size: uint8 [size, size, 3]."""


def load_squares(source: Source, sizes: Sequence[int]) -> Squares:
    """Squashed, never padded, so that no photo depends on the shapes of others in its batch."""
    photo = load_photo(source, max(sizes))
    return {s: np.asarray(photo.resize((s, s), Image.Resampling.BICUBIC)) for s in set(sizes)}


def as_batch(photos: Sequence[Squares]) -> dict[int, Tensor]:
    """At each size, uint8 [photos, 3, size, size] in channels-last order."""
    return {
        size: torch.from_numpy(np.stack([photo[size] for photo in photos])).permute(0, 3, 1, 2)
        for size in photos[0]
    }


def load_batches(
    batches: Sequence[Sequence[Path]], sizes: Sequence[int]
) -> Iterator[dict[int, Tensor]]:
    """Threads decode the next batch while the caller works on this one."""
    load, ahead = partial(load_squares, sizes=sizes), max(map(len, batches), default=0)
    photos = prefetch(load, chain.from_iterable(batches), ahead)
    return (as_batch(list(islice(photos, len(batch)))) for batch in batches)
