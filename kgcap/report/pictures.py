"""Photos and attention maps as data URLs, so that a page needs no other file."""

import base64
import io
from typing import NamedTuple

import torch
from PIL import Image

from kgcap.data.pixels import Source, load_photo
from kgcap.vision.regions import box_shares

_SIDE, _CELLS, _DARKEST = 400, 32, 0.7


class Thumbnail(NamedTuple):
    url: str
    width: int
    height: int


def thumbnail(source: Source) -> Thumbnail:
    photo = load_photo(source, _SIDE)
    photo.thumbnail((_SIDE, _SIDE))
    photo.info.clear()  # A page gets shared, and should not carry a photo's comments.
    return Thumbnail(_saved(photo, "jpeg"), *photo.size)


def veil(boxes: list[list[float]], weights: list[float]) -> str:
    """Black, and clearer where the boxes that cover a spot have more weight."""
    shares = box_shares(torch.tensor(boxes), _CELLS, _CELLS)
    covered = shares / shares.amax((1, 2), keepdim=True)
    weight = (torch.tensor(weights)[:, None, None] * covered).sum(0)
    opacity = _DARKEST * (1 - (weight / weight.max()).sqrt())
    black = Image.new("L", (_CELLS, _CELLS))
    black.putalpha(Image.fromarray((255 * opacity).byte().numpy()))
    return _saved(black, "png")


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _saved(image: Image.Image, kind: str) -> str:
    image.save(content := io.BytesIO(), kind)
    return data_url(content.getvalue(), kind)
