"""Finding the stored photo that looks most like another."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, normalize

from kgcap.features.store import RegionFile

_MOST_CANDIDATES = 10_000  # More would take minutes to read, and be little nearer.
_PHOTOS_AT_ONCE = 256


def nearest_rows(photos: RegionFile, among: RegionFile) -> list[int]:
    """For each photo, the row of `among` whose mean region has the highest cosine with its own."""
    rows = range(len(among.names))
    rows = rows[:: -(-len(rows) // _MOST_CANDIDATES)]
    candidates = _mean_regions(among, rows)
    centre = candidates.mean(0)
    candidates = normalize(candidates - centre)
    blocks = (_mean_regions(photos, range(len(photos.names))) - centre).split(_PHOTOS_AT_ONCE)
    return [rows[n] for block in blocks for n in (block @ candidates.T).argmax(1).tolist()]


def _mean_regions(file: RegionFile, rows: Sequence[int]) -> Tensor:
    starts = range(0, len(rows), _PHOTOS_AT_ONCE)
    blocks = (file.features(rows[start : start + _PHOTOS_AT_ONCE]).float() for start in starts)
    return torch.cat([layer_norm(block, block.shape[-1:]).mean(1) for block in blocks])
