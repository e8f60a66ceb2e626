"""Tiny vision models, and a Hugging Face cache that stands in for the hub."""

import zlib

import numpy as np
import torch
import transformers
from huggingface_hub import constants

OLD, NEW = "a" * 40, "b" * 40
SIZES = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}


def seeded(network, seed=0):
    """Each weight depends on its name and the seed, and not on how a library initialises it."""
    for name, weight in network.named_parameters():
        rng = np.random.RandomState(zlib.crc32(name.removeprefix("vision_model.").encode()) ^ seed)
        weight.data = torch.from_numpy(rng.normal(0, 0.2, weight.shape)).float()
    return network


def save_encoder(folder, seed=0, **saving):
    config = transformers.Dinov2Config(**SIZES, image_size=56, patch_size=14)
    seeded(transformers.Dinov2Model(config), seed).save_pretrained(folder, **saving)
    transformers.BitImageProcessor().save_pretrained(folder)


class FakeHub:
    def __init__(self, cache, monkeypatch):
        self._cache = cache
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(cache))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def publish(self, repository, commit):
        """Make it the head of main, and return the folder for its files."""
        root = self._cache / f"models--{repository.replace('/', '--')}"
        (root / "refs").mkdir(parents=True, exist_ok=True)
        (root / "refs/main").write_text(commit)
        return root / "snapshots" / commit
