"""Feeding pixels to a pretrained vision model."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL.Image import Resampling
from torch import Tensor

from kgcap.runtime.devices import mixed_precision
from kgcap.runtime.pretrained import load_network, load_processor
from kgcap.vision.inference import store_in_bfloat16
from kgcap.vision.model_files import ModelFiles


class PixelModel:
    """A network, with the pixel statistics that it was trained on."""

    def __init__(
        self, network: Any, mean: Sequence[float], std: Sequence[float], device: torch.device
    ) -> None:
        self.device = device
        self.network = network.to(device, memory_format=torch.channels_last)
        self._mean = torch.tensor(mean, device=device).view(3, 1, 1)
        self._std = torch.tensor(std, device=device).view(3, 1, 1)
        self._bfloat16 = False

    def use_bfloat16(self) -> None:
        self._bfloat16 = True
        store_in_bfloat16(self.network)

    def __call__(self, pixels: Tensor) -> Any:
        scaled = pixels.to(self.device) / 255
        with mixed_precision(scaled.device, self._bfloat16):
            return self.network((scaled - self._mean) / self._std)


def load_hub_model(
    auto_class: Any, files: ModelFiles, device: torch.device
) -> tuple[PixelModel, Resampling]:
    """With the filter that its processor resizes by."""
    from transformers import AutoImageProcessor

    processor = load_processor(AutoImageProcessor, files.name, files.folder)
    network = load_network(auto_class, files.name, files.folder)
    model = PixelModel(network, processor.image_mean, processor.image_std, device)
    return model, Resampling(processor.resample)
