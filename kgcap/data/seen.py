"""Remembering which photos a model trained on, without keeping them or their names."""

from pathlib import Path

import numpy as np

from kgcap.errors import KgcapError
from kgcap.storage.arrays import read_arrays

SEEN = "hashes of the training photos"
"""The array's name, in a model's weights file."""
# Of 256. Rough copies of COCO's photos differ in up to 8, and Flickr8k's photos in 17 or more.
_MOST_DIFFERING_BITS = 12
_PAIRS_AT_ONCE = 2**22


def are_among(hashes: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """For each photo, whether it was seen, even if it has been resized or recompressed since."""
    blocks = np.array_split(hashes, len(hashes) * len(seen) // _PAIRS_AT_ONCE + 1)
    differing = (np.bitwise_count(block[:, None] ^ seen).sum(2) for block in blocks)
    return np.concatenate([(bits <= _MOST_DIFFERING_BITS).any(1) for bits in differing])


def seen_by(model: Path) -> np.ndarray:
    if (seen := read_arrays(model / "weights.safetensors").get(SEEN)) is None:
        raise KgcapError(
            f"{model} does not record the photos that it trained on, so they could not be kept out "
            "of the test. Start from a model that kgcap 0.3.0 or later trained."
        )
    return seen
