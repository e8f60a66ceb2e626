"""What a model is shown of a split's photos."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from kgcap.features.store import RegionFile
from kgcap.knowledge.prior import WordPrior
from kgcap.runtime.prefetch import prefetch

_PHOTOS_AT_ONCE = 256


class PhotoInputs:
    """Each photo's region features and p_k, on a device."""

    def __init__(
        self,
        regions: RegionFile,
        objects: Mapping[str, list[str]],
        prior: WordPrior,
        device: torch.device,
    ) -> None:
        self.regions = regions
        self.device = device
        self._objects = [objects[name] for name in regions.names]
        self._prior = prior
        self._resident: Tensor | None = None

    def __len__(self) -> int:
        return len(self._objects)

    def fits_on_gpu(self) -> bool:
        """Whether the features would leave half of its free memory to the model."""
        size = math.prod(self.regions.shape) * torch.float16.itemsize
        return self.device.type == "cuda" and size < torch.cuda.mem_get_info(self.device)[0] / 2

    def make_resident(self) -> None:
        """Copy all the features to the device, so that batches no longer come from the file."""
        self._resident = torch.empty(self.regions.shape, dtype=torch.float16, device=self.device)
        for start in range(0, len(self), _PHOTOS_AT_ONCE):
            block = self._resident[start : start + _PHOTOS_AT_ONCE]
            block.copy_(self.regions.features(range(start, start + len(block))))

    def batches(self, batches: Iterable[Sequence[int]]) -> Iterator[tuple[Tensor, Tensor]]:
        """The features and p_k of each batch of photos, read ahead of their use."""
        for read in prefetch(self._read, batches, ahead=2):
            features, prior = (part.to(self.device, non_blocking=True) for part in read)
            yield features if self._resident is None else self._resident[features], prior

    def _read(self, photos: Sequence[int]) -> tuple[Tensor, Tensor]:
        """In place of resident features, their rows."""
        features = self.regions.features(photos) if self._resident is None else torch.tensor(photos)
        prior = torch.from_numpy(np.stack([self._prior(self._objects[photo]) for photo in photos]))
        if self.device.type == "cuda":
            return features.pin_memory(), prior.pin_memory()
        return features, prior
