"""The cells of a square grid as regions, for an encoder to fill."""

import math

import torch
from torch import Tensor


def grid_boxes(cells: int) -> Tensor:
    """[cells, 4], row by row."""
    edges = torch.linspace(0, 1, math.isqrt(cells) + 1)
    corners = (torch.cartesian_prod(part, part).flip(1) for part in (edges[:-1], edges[1:]))
    return torch.cat(list(corners), 1)
