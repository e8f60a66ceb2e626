"""Telling whether a file that has no record of its weights was made by today's extractor."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from kgcap.features.store import RegionFile
from kgcap.vision.regions import Regions

_PROBES = 4
_TOLERANCE = 2e-3  # Storing in float16 accounts for a quarter of this, at most.


def gives_same_regions(
    lender: Path, rows: Mapping[int, int], extract: Callable[[Sequence[int]], Regions]
) -> bool:
    """Extract a few photos again. `rows` leads from each photo's own row to the lender's."""
    probes = list(rows)[:: -(-len(rows) // _PROBES)]
    fresh = extract(probes)
    with RegionFile(lender) as file:
        stored = file.regions([rows[row] for row in probes])
    return torch.equal(fresh.classes.long(), stored.classes.long()) and all(
        _is_close(getattr(fresh, part), getattr(stored, part))
        for part in ("features", "boxes", "scores")
    )


def _is_close(fresh: Tensor, stored: Tensor) -> bool:
    if fresh.shape != stored.shape:
        return False
    gaps, sizes = (part.flatten(1).norm(dim=1) for part in (fresh - stored.float(), fresh))
    return bool((gaps <= _TOLERANCE * sizes).all())
