"""Region features pooled from an image encoder other than the detector's own."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import layer_norm

from kgcap.errors import KgcapError
from kgcap.vision.model_files import Kind, ModelFiles
from kgcap.vision.pixel_model import load_hub_model
from kgcap.vision.regions import pool_boxes
from kgcap.vision.siglip import Seen, VisionTower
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
        self._see: VisionTower | _WithClassToken
        if files.config["model_type"] in _SIGLIP:
            self._see = VisionTower(files, device, bfloat16)
        else:
            self._see = _WithClassToken(files, size, device, bfloat16)
        self.square = self._see.square
        if size != self.square.size:
            raise KgcapError(
                f"{files.name} takes {self.square.size}-pixel squares, not {size}. "
                "Set features.encoder_size."
            )

    def __call__(self, pixels: Tensor, boxes: Tensor) -> Tensor:
        """Each box's mean patch, then the whole photo's vector: [photos, regions, 2 * width]."""
        patches, whole = self._see(pixels)
        grid = patches.transpose(1, 2).unflatten(2, (math.isqrt(patches.shape[1]), -1))
        pooled = pool_boxes(grid, boxes.to(grid.device))
        if isinstance(self._see, VisionTower):  # Its pooling head is at another scale.
            pooled, whole = (layer_norm(part, part.shape[-1:]) for part in (pooled, whole))
        return torch.cat([pooled, whole[:, None].expand_as(pooled)], -1)


class _WithClassToken:
    def __init__(self, files: ModelFiles, size: int, device: torch.device, bfloat16: bool) -> None:
        from transformers import AutoModel

        self._name, (self._model, own_filter) = files.name, load_hub_model(AutoModel, files, device)
        if not hasattr(getattr(self._model.network, "embeddings", None), "cls_token"):
            raise ENCODER.refusal(files.name)
        if size % (patch := self._model.network.config.patch_size):
            raise KgcapError(
                f"{files.name} needs an input size that is a multiple of {patch}: {size}."
            )
        self.square, self._patches = Square(size, own_filter), (size // patch) ** 2
        if bfloat16:
            self._model.use_bfloat16()

    def __call__(self, pixels: Tensor) -> Seen:
        try:
            tokens = self._model(pixels).last_hidden_state.float()
        except (ValueError, TypeError) as error:  # Only a call tells what a model insists on.
            raise KgcapError(
                f"{self._name} cannot encode a photo of {self.square.size} pixels a side "
                f"({error}). Change features.encoder_size, or name another encoder."
            ) from error
        return Seen(tokens[:, -self._patches :], tokens[:, 0])  # Any registers lie between.
