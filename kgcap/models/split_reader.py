"""Reading a split's photos as batches, ahead of their use."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import torch
from torch import Tensor

from kgcap.features.store import RegionFile
from kgcap.models.batches import Batch, BatchBuilder
from kgcap.runtime.prefetch import prefetch

_PHOTOS_AT_ONCE = 256


class SplitReader:
    def __init__(
        self,
        regions: RegionFile,
        objects: Mapping[str, list[str]],
        build: BatchBuilder,
        device: torch.device,
    ) -> None:
        self.regions = regions
        self.device = device
        self._objects = [objects[name] for name in regions.names]
        self._build = build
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

    def batches(self, batches: Iterable[Sequence[int]]) -> Iterator[Batch]:
        for rows, read in prefetch(self._read, batches, ahead=2):
            batch = read.to(self.device)
            if self._resident is not None:
                features = self._resident[rows.to(self.device, non_blocking=True)]
                batch = batch._replace(features=features)
            yield batch

    def _read(self, photos: Sequence[int]) -> tuple[Tensor, Batch]:
        """The photos' rows and their batch, which has no features if those are resident."""
        features = self.regions.features(photos) if self._resident is None else torch.empty(0)
        rows, batch = (
            torch.tensor(photos),
            self._build(features, [self._objects[p] for p in photos]),
        )
        if self.device.type == "cuda":
            return rows.pin_memory(), Batch(*map(Tensor.pin_memory, batch))
        return rows, batch
