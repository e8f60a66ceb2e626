"""SigLIP's two towers (Zhai et al., 2023), run straight from a transformers checkpoint.

Importing transformers takes longer than all the rest of captioning a photo with `fast`. Tests hold
these to its outputs.
"""

from pathlib import Path
from typing import Literal, NamedTuple

import torch
import torch.nn.functional as F
from PIL.Image import Resampling
from safetensors.torch import load_file
from torch import Tensor

from kgcap.errors import KgcapError
from kgcap.models.kernels import attention, linear
from kgcap.runtime.pretrained import loading_model
from kgcap.vision.model_files import ModelFiles
from kgcap.vision.squares import Square

# A config leaves out whatever is as in the base model.
_BASE = {
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "image_size": 224,
    "layer_norm_eps": 1e-6,
    "hidden_act": "gelu_pytorch_tanh",
}
_GELUS = {"gelu_pytorch_tanh": "tanh", "gelu_new": "tanh", "gelu": "none"}


class _Weights(dict[str, Tensor]):
    model: str

    def __missing__(self, key: str) -> Tensor:
        raise KgcapError(f"{self.model} has no weights for {key}. Use another model.")


class _Tower:
    """Only its products are ever in bfloat16."""

    def __init__(
        self, files: ModelFiles, kind: Literal["vision", "text"], device: torch.device, short: bool
    ) -> None:
        self._config = _BASE | files.config.get(f"{kind}_config", files.config)
        if (activation := self._config["hidden_act"]) not in _GELUS:
            raise KgcapError(f"{files.name} uses {activation}, and not GELU. Use another model.")
        self._device, self._dtype = device, torch.bfloat16 if short else torch.float32
        self._weights, other = _Weights(), "text" if kind == "vision" else "vision"
        self._weights.model = files.name
        for key, weight in _read_weights(files).items():
            if not key.startswith(f"{other}_model."):
                self._weights[key.removeprefix(f"{kind}_model.")] = self._placed(key, weight)

    def _placed(self, key: str, weight: Tensor) -> Tensor:
        if "token_embedding" in key:  # Few of its rows are ever read, so it stays on the disk.
            return weight
        is_exact = "norm" in key or "position" in key
        return weight.to(self._device, torch.float32 if is_exact else self._dtype)

    def _encode(self, x: Tensor, only_last: bool = False) -> Tensor:
        x = x + self._weights["embeddings.position_embedding.weight"]
        for number in range(count := self._config["num_hidden_layers"]):
            layer = f"encoder.layers.{number}"
            queries = keys = self._norm(f"{layer}.layer_norm1", x).to(self._dtype)
            if only_last and number == count - 1:
                x, queries = x[:, -1:], queries[:, -1:]
            q, k, v = (
                self._linear(f"{layer}.self_attn.{name}_proj", tokens)
                for name, tokens in zip("qkv", (queries, keys, keys), strict=True)
            )
            x = x + self._linear(f"{layer}.self_attn.out_proj", self._attend(q, k, v))
            x = x + self._mlp(f"{layer}.mlp", self._norm(f"{layer}.layer_norm2", x))
        return x

    def _attend(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        heads = self._config["num_attention_heads"]
        q, k, v = (part.unflatten(2, (heads, -1)).transpose(1, 2) for part in (q, k, v))
        return attention(q, k, v).transpose(1, 2).flatten(2)

    def _mlp(self, name: str, x: Tensor) -> Tensor:
        wide = self._linear(f"{name}.fc1", x)
        wide = F.gelu(wide, approximate=_GELUS[self._config["hidden_act"]])
        return self._linear(f"{name}.fc2", wide)

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return linear(x.to(self._dtype), *self._weight_and_bias(name))

    def _norm(self, name: str, x: Tensor) -> Tensor:
        epsilon = self._config["layer_norm_eps"]
        return F.layer_norm(x.float(), x.shape[-1:], *self._weight_and_bias(name), epsilon)

    def _weight_and_bias(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


class Seen(NamedTuple):
    patches: Tensor
    """[photos, patches, width], row by row."""
    whole: Tensor
    """[photos, width]"""


class VisionTower(_Tower):
    def __init__(self, files: ModelFiles, device: torch.device, bfloat16: bool) -> None:
        super().__init__(files, "vision", device, bfloat16)
        pixels = files.pixel_settings()
        self.square = Square(self._config["image_size"], Resampling(pixels["resample"]))
        statistics = [pixels["image_mean"], pixels["image_std"]]
        self._mean, self._std = torch.tensor(statistics, device=device)[..., None, None]

    def __call__(self, pixels: Tensor) -> Seen:
        scaled = (pixels.to(self._device) / 255 - self._mean) / self._std
        kernel, bias = self._weight_and_bias("embeddings.patch_embedding")
        grid = F.conv2d(scaled.to(self._dtype), kernel, bias, stride=kernel.shape[-1])
        patches = self._norm("post_layernorm", self._encode(grid.flatten(2).mT))
        return Seen(patches, self._pool(patches.to(self._dtype))[:, 0].float())

    def _pool(self, patches: Tensor) -> Tensor:
        """One learned query attends to all the patches."""
        inputs = (self._weights["head.probe"].repeat(len(patches), 1, 1), patches, patches)
        parts = (self._weights[f"head.attention.in_proj_{n}"].chunk(3) for n in ("weight", "bias"))
        x = self._linear("head.attention.out_proj", self._attend(*map(linear, inputs, *parts)))
        return x + self._mlp("head.mlp", self._norm("head.layernorm", x))


class TextTower(_Tower):
    def __init__(self, files: ModelFiles, device: torch.device, bfloat16: bool) -> None:
        super().__init__(files, "text", device, bfloat16)
        self.length = len(self._weights["embeddings.position_embedding.weight"])

    def __call__(self, ids: Tensor) -> Tensor:
        """From [texts, length] on the CPU to [texts, width]."""
        x = self._weights["embeddings.token_embedding.weight"][ids].to(self._device).float()
        last = self._encode(x, only_last=True)[:, -1]
        return self._linear("head", self._norm("final_layer_norm", last)).float()


def _read_weights(files: ModelFiles) -> dict[str, Tensor]:
    def read(file: Path) -> dict[str, Tensor]:
        is_safetensors = file.suffix == ".safetensors"
        return load_file(file) if is_safetensors else torch.load(file, "cpu", weights_only=True)

    with loading_model(files.name):
        return {key: weight for file in files.weights for key, weight in read(file).items()}
