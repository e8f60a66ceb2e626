"""The box features of a C4 Faster R-CNN, which take nine tenths of its time."""

from typing import Any

import torch
from torch import Tensor

_BOXES_AT_ONCE = {"cpu": 50, "cuda": 1000}  # Few enough to stay in a CPU's cache.


class C4Head:
    """detectron2's RoIAlign and res5, with the pooling done as two matrix products."""

    def __init__(self, heads: Any) -> None:
        self._pooler, self._res5 = heads.pooler, heads.res5
        # If res5 starts with strided 1 x 1 convolutions, it reads only one bin in four.
        entries = (heads.res5[0].conv1, heads.res5[0].shortcut)
        self._step = 2 if all(conv.stride == (2, 2) for conv in entries) else 1
        if self._step == 2:
            for conv in entries:
                conv.stride = (1, 1)

    def __call__(self, grid: Tensor, boxes: Any, precision: torch.autocast) -> Tensor:
        """From one photo's grid [1, width, rows, columns] to features [boxes, 2 * width]."""
        grid = grid[0].permute(1, 2, 0)
        size, features = _BOXES_AT_ONCE[grid.device.type], []
        shares = (part.split(size) for part in self._shares(grid.shape[0], grid.shape[1], boxes))
        for down, across in zip(*shares, strict=True):
            with precision:
                strips = down.flatten(0, 1) @ grid.flatten(1)
                bins = across[:, None] @ strips.view(*down.shape[:2], *grid.shape[1:])
                features.append(self._res5(bins.permute(0, 3, 1, 2)).mean((2, 3)).float())
        return torch.cat(features)

    def _shares(self, rows: int, columns: int, boxes: Any) -> tuple[Tensor, Tensor]:
        """What each bin takes from each row [boxes, bins, rows], and from each column.

        RoIAlign is linear and separable, so pooling one-hot rows and columns reveals its weights.
        """
        down = torch.eye(rows, device=boxes.device)[:, :, None].expand(-1, -1, columns)
        across = torch.eye(columns, device=boxes.device)[:, None].expand(-1, rows, -1)
        pooled = self._pooler([torch.cat([down, across])[None]], [boxes])
        return pooled[:, :rows, :: self._step, 0].mT, pooled[:, rows:, 0, :: self._step].mT
