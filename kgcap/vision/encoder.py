"""Region features pooled from an image encoder other than the detector's own."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import layer_norm
from transformers import AutoModel, SiglipVisionModel

from kgcap.errors import KgcapError
from kgcap.vision.model_files import Kind, ModelFiles
from kgcap.vision.pixel_model import load_hub_model
from kgcap.vision.regions import pool_boxes
from kgcap.vision.squares import Square

_SIGLIP = ("siglip", "siglip_vision_model")
# Models of video or sound, and those whose last tokens are not the photo's patches in order.
_SIGNS_OF_OTHER_KINDS = {"num_frames", "num_mel_bins", "mask_ratio", "num_detection_tokens"}


def _encodes_patches(config: Mapping[str, Any]) -> bool:
    if config.get("model_type") in _SIGLIP:
        return True
    signs = _SIGNS_OF_OTHER_KINDS & config.keys()
    return "model_type" in config and isinstance(config.get("patch_size"), int) and not signs


ENCODER = Kind(
    "a vision transformer with a class token, or SigLIP, in transformers' format",
    "facebook/dinov2-small",
    _encodes_patches,
)


class Encoder:
    """SigLIP, or a vision transformer with a class token, such as DINOv2 or ViT."""

    def __init__(
        self, model: str | ModelFiles, size: int, device: torch.device, bfloat16: bool = False
    ) -> None:
        files = ModelFiles.of(model, ENCODER)
        self._name = name = files.name
        self._is_siglip = files.config["model_type"] in _SIGLIP
        self._model, own_filter = load_hub_model(
            SiglipVisionModel if self._is_siglip else AutoModel, files, device
        )
        self.network = network = self._model.network
        if self._is_siglip:
            if size != (own := network.config.image_size):
                raise KgcapError(
                    f"{name} takes {own}-pixel squares, not {size}. Set features.encoder_size."
                )
        elif not hasattr(getattr(network, "embeddings", None), "cls_token"):
            raise ENCODER.refusal(name)
        patch = network.config.patch_size
        if size % patch:
            raise KgcapError(f"{name} needs an input size that is a multiple of {patch}: {size}.")
        self.square = Square(size, own_filter)
        self._side = size // patch
        if bfloat16:
            self._model.use_bfloat16()

    def __call__(self, pixels: Tensor, boxes: Tensor) -> Tensor:
        """Each box's mean patch, then the whole photo's vector: [photos, regions, 2 * width]."""
        try:
            output = self._model(pixels)
        except (ValueError, TypeError) as error:  # Only a call tells what a model insists on.
            raise KgcapError(
                f"{self._name} cannot encode a photo of {self.square.size} pixels a side "
                f"({error}). Change features.encoder_size, or name another encoder."
            ) from error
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
