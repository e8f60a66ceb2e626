"""What every detector returns, and how a box takes its features from a grid."""

from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from kgcap.vision.squares import Square


class Regions(NamedTuple):
    """A batch of photos' regions, each photo's in order of falling score."""

    features: Tensor
    """[photos, regions, width]. A photo that has fewer regions is filled out with zeros."""
    boxes: Tensor
    """[photos, regions, 4]: left, top, right and bottom, as fractions of the photo."""
    classes: Tensor
    """[photos, regions]: indices into the detector's class names."""
    scores: Tensor
    """[photos, regions]: the probability of that class."""

    @classmethod
    def blank(cls, photos: int, regions: int) -> "Regions":
        """With no features, boxes or objects yet."""
        zeros = torch.zeros(photos, regions, 4)
        return cls(zeros[..., :0], zeros, zeros[..., 0].long(), zeros[..., 0])


class Detector(Protocol):
    class_names: list[str]
    square: Square

    def __call__(self, pixels: Tensor) -> Regions:
        """Find a fixed number of regions in uint8 RGB pixels [photos, 3, size, size]."""


def pool_boxes(grid: Tensor, boxes: Tensor) -> Tensor:
    """Average a grid [photos, width, rows, columns] over each box, by the area they share."""
    return box_shares(boxes, *grid.shape[2:]).flatten(2) @ grid.flatten(2).transpose(1, 2)


def box_shares(boxes: Tensor, rows: int, columns: int) -> Tensor:
    """The share of each box that lies in each cell of a grid: [..., rows, columns]."""
    down = _cell_shares(boxes[..., 1], boxes[..., 3], rows)
    across = _cell_shares(boxes[..., 0], boxes[..., 2], columns)
    return down[..., :, None] * across[..., None, :]


def _cell_shares(low: Tensor, high: Tensor, cells: int) -> Tensor:
    sliver = 1e-4  # A box with no area still lies in some cell.
    low = low.clamp(0, 1 - sliver)[..., None]
    high = torch.maximum(high[..., None], low + sliver)
    edges = torch.linspace(0, 1, cells + 1, device=low.device)
    overlap = (torch.minimum(high, edges[1:]) - torch.maximum(low, edges[:-1])).clamp(min=0)
    return overlap / overlap.sum(-1, keepdim=True)
