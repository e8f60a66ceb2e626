"""The cells of a square grid as regions, for an encoder to fill."""

import math

import torch
from torch import Tensor, nn

from kgcap.vision.regions import Detector, Regions


class Grid:
    """It has no features of its own. Its objects, if it has any, are another detector's."""

    def __init__(self, regions: int, size: int, objects: Detector | None) -> None:
        self._objects = objects
        self.class_names = objects.class_names if objects else [""]
        self.size = objects.size if objects else size
        self.network = objects.network if objects else nn.Identity()
        edges = torch.linspace(0, 1, math.isqrt(regions) + 1)
        corners = (torch.cartesian_prod(part, part).flip(1) for part in (edges[:-1], edges[1:]))
        self._boxes = torch.cat(list(corners), 1)

    def __call__(self, pixels: Tensor) -> Regions:
        boxes = self._boxes.expand(len(pixels), -1, -1)
        if self._objects:
            return self._objects(pixels)._replace(boxes=boxes)
        nothing = boxes.new_zeros(boxes.shape[:2])
        return Regions(boxes[..., :0], boxes, nothing.long(), nothing)
