"""A vision-language model's image tokens: a photo as its language model reads it."""

from typing import Any

import torch
from PIL.Image import Resampling
from torch import Tensor, nn

from kgcap.models.kernels import attention
from kgcap.runtime.pretrained import load_network
from kgcap.vision.model_files import TOKENIZER_FILES, Kind, ModelFiles
from kgcap.vision.pixel_model import PixelModel
from kgcap.vision.squares import Square

VLM = Kind(
    "an Idefics3 or SmolVLM model, in transformers' format",
    "HuggingFaceTB/SmolVLM-256M-Instruct",
    lambda config: config.get("model_type") in ("idefics3", "smolvlm"),
    text_files=TOKENIZER_FILES,
)


class ImageTokens:
    """The frozen vision tower and connector, on the whole photo as a single tile."""

    def __init__(self, files: ModelFiles, device: torch.device, bfloat16: bool = False) -> None:
        from transformers import AttentionInterface, AutoModel

        dtype = torch.bfloat16 if bfloat16 else torch.float32
        whole = load_network(AutoModel, files.name, files.folder, dtype=dtype)
        AttentionInterface.register("kgcap_unmasked", _attend)
        whole.vision_model.set_attn_implementation("kgcap_unmasked")
        pixels = files.pixel_settings()
        self._model = PixelModel(_Tower(whole), pixels["image_mean"], pixels["image_std"], device)
        if bfloat16:
            self._model.use_bfloat16()
        size = pixels["max_image_size"]["longest_edge"]
        self.square = Square(size, Resampling(pixels["resample"]))
        side = size // whole.config.vision_config.patch_size // whole.config.scale_factor
        self.count = side**2

    def __call__(self, pixels: Tensor, _boxes: Tensor) -> Tensor:
        """[photos, tokens, width], row by row."""
        # One photo fills a CPU's cache, and alone it is rounded the same way in any batch.
        batches = pixels.split(1) if self._model.device.type == "cpu" else [pixels]
        return torch.cat(list(map(self._model, batches))).float()


class _Tower(nn.Module):
    def __init__(self, whole: Any) -> None:
        super().__init__()
        self.vision, self.connector = whole.vision_model, whole.connector

    def forward(self, pixels: Tensor) -> Tensor:
        return self.connector(self.vision(pixels).last_hidden_state)


def _attend(_layer: nn.Module, q: Tensor, k: Tensor, v: Tensor, *_: Any, **__: Any) -> Any:
    return attention(q, k, v).transpose(1, 2), None
