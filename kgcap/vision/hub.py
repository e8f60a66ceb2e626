"""Loading a vision model from the Hugging Face hub or a folder."""

from typing import Any

import torch
import transformers
from torch import Tensor

from kgcap.devices import mixed_precision
from kgcap.errors import KgcapError, some
from kgcap.vision.layers import store_in_bfloat16


class HubModel:
    """A pretrained model, with the pixel statistics that it was trained on."""

    def __init__(self, auto_class: Any, name: str, device: torch.device) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            processor = transformers.AutoImageProcessor.from_pretrained(name)
            model, report = auto_class.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True
            )
        except (OSError, ValueError) as error:
            raise KgcapError(
                f"The model {name} cannot be loaded. Check its name and the connection to "
                f"huggingface.co, or name a folder that holds it.\n{error}"
            ) from error
        # transformers fills what a checkpoint lacks with random numbers. Poolers go unused here.
        if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
            raise KgcapError(f"{name} has no weights for {some(missing, 3)}. Use another model.")
        self.network = model.eval().to(device, memory_format=torch.channels_last)
        self._mean = torch.tensor(processor.image_mean, device=device).view(3, 1, 1)
        self._std = torch.tensor(processor.image_std, device=device).view(3, 1, 1)
        self._bfloat16 = False

    def use_bfloat16(self) -> None:
        """Multiply in bfloat16. Sums between layers, and norms, stay in float32."""
        self._bfloat16 = True
        store_in_bfloat16(self.network)

    def __call__(self, pixels: Tensor) -> Any:
        scaled = pixels.to(self._mean.device) / 255
        with mixed_precision(scaled.device, self._bfloat16):
            return self.network(pixel_values=(scaled - self._mean) / self._std)
