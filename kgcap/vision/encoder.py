"""Region features pooled from an image encoder other than the detector's own."""

import torch
from torch import Tensor
from torch.nn.functional import layer_norm
from transformers import AutoConfig, AutoModel, SiglipVisionModel

from kgcap.errors import KgcapError
from kgcap.pretrained import loading_model
from kgcap.vision.hub import load_hub_model
from kgcap.vision.regions import pool_boxes


class Encoder:
    """SigLIP, or a vision transformer with a class token, such as DINOv2 or ViT."""

    def __init__(self, name: str, size: int, device: torch.device, bfloat16: bool = False) -> None:
        with loading_model(name):
            kind = AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
        self._is_siglip = kind in ("siglip", "siglip_vision_model")
        self._model = load_hub_model(
            SiglipVisionModel if self._is_siglip else AutoModel, name, device
        )
        self.network = network = self._model.network
        if self._is_siglip:
            if size != (own := network.config.image_size):
                raise KgcapError(f"{name} sees {own} pixels a side. Give that size, not {size}.")
        elif not hasattr(getattr(network, "embeddings", None), "cls_token"):
            raise KgcapError(
                f"{name} is not a vision transformer with a class token, nor SigLIP. "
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
        """Each box's mean patch, then the whole photo's vector: [photos, regions, 2 * width]."""
        output = self._model(pixels)
        tokens = output.last_hidden_state.float()
        patches = tokens[:, -(self._side**2) :]  # Register tokens, if any, come before these.
        grid = patches.transpose(1, 2).unflatten(2, (self._side, self._side))
        pooled = pool_boxes(grid, boxes.to(grid.device))
        whole = tokens[:, :1]
        if self._is_siglip:  # It has a pooling head in place of a class token, at another scale.
            pooled, whole = (
                layer_norm(part, part.shape[-1:])
                for part in (pooled, output.pooler_output[:, None].float())
            )
        return torch.cat([pooled, whole.expand_as(pooled)], -1)
