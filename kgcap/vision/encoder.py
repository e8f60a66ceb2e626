"""Region features pooled from an image encoder other than the detector's own."""

import torch
from torch import Tensor
from transformers import AutoModel

from kgcap.errors import KgcapError
from kgcap.vision.hub import load_hub_model
from kgcap.vision.regions import pool_boxes


class Encoder:
    """A vision transformer with a class token, such as DINOv2 or ViT."""

    def __init__(self, name: str, size: int, device: torch.device, bfloat16: bool = False) -> None:
        self._model = load_hub_model(AutoModel, name, device)
        self.network = network = self._model.network
        if not hasattr(getattr(network, "embeddings", None), "cls_token"):
            raise KgcapError(
                f"{name} is not a vision transformer with a class token. "
                "Name one that is, as facebook/dinov2-small."
            )
        patch = network.config.patch_size
        if size % patch:
            raise KgcapError(f"{name} needs an input size that is a multiple of {patch}: {size}.")
        self.size = size
        self._side = size // patch
        if bfloat16:
            self._model.use_bfloat16()

    def __call__(self, pixels: Tensor, boxes: Tensor) -> Tensor:
        """Each box's mean patch, then the photo's class token: [photos, regions, 2 * width]."""
        tokens = self._model(pixels).last_hidden_state.float()
        patches = tokens[:, -(self._side**2) :]  # Register tokens, if any, come before these.
        pooled = pool_boxes(patches.transpose(1, 2).unflatten(2, (self._side, self._side)), boxes)
        return torch.cat([pooled, tokens[:, :1].expand_as(pooled)], -1)
