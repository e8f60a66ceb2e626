"""The work that every contender of the speed benchmark is given.

A contender is a module with a function for each key that it enters. That function takes a
`Workload`, does its setting up, and returns the `Job` to time.
"""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from kgcap.runtime.devices import uses_bfloat16
from kgcap.text.vocabulary import END, PAD, SPECIALS

Job = Callable[[], object]

TOKENS = 8000 + len(SPECIALS)
WIDTH, REGIONS, FEATURE_WIDTH = 512, 36, 2048
CAPTIONS, MAX_LENGTH, DROPOUT = 5, 16, 0.5
XE_PHOTOS, SCST_PHOTOS, BEAM_PHOTOS = 64, 32, 100
SAMPLES, BEAM_SIZE = 5, 3
CORPUS_PHOTOS, IMPORTED_PHOTOS = 6000, 1000

DETECTOR, DETECTOR_SIZE = "facebook/detr-resnet-50", 256
ENCODER, ENCODER_SIZE = "facebook/dinov2-small", 224
GRID_ENCODER = "google/siglip2-base-patch16-224"
VLM, PROMPT = "HuggingFaceTB/SmolVLM-256M-Instruct", "Describe this photo briefly."
TUNING_PHOTOS, TUNING_EPOCHS, TUNING_RATE = 4, 3, 4e-4
PHOTOS_AT_ONCE = {"cpu": 8, "cuda": 48}
_WORDS = ("a", "the", "dog", "man", "red", "runs", "in", "on", "water", "ball", "with", "street")
FASTER_RCNN, PROPOSALS = "COCO-Detection/faster_rcnn_R_101_C4_3x", 300


class Batch(NamedTuple):
    features: Tensor
    """[photos, regions, width]"""
    references: Tensor
    """[photos, captions, length], each closed by the end token."""
    lengths: Tensor
    """[photos]: an untrained model never stops, so it is made to after so many words."""


@dataclass(frozen=True)
class Workload:
    device: str
    precision: Literal["auto", "float32", "bfloat16"]
    """Of every contender. The LSTMs' beam search is always in float32."""
    photos: list[Path]
    dump: Path
    scratch: Path

    @property
    def bfloat16(self) -> bool:
        return uses_bfloat16(self.precision, torch.device(self.device))

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device, torch.bfloat16, enabled=self.bfloat16)

    def sentences(self) -> list[list[str]]:
        """Each photo's captions, of common words that are a token each."""
        torch.manual_seed(0)
        return [
            [
                " ".join(_WORDS[n] for n in torch.randint(len(_WORDS), (length,))) + "."
                for length in _random_lengths(CAPTIONS).tolist()
            ]
            for _ in self.photos
        ]

    def batch(self, photos: int) -> Batch:
        torch.manual_seed(0)
        features = torch.randn(photos, REGIONS, FEATURE_WIDTH).relu()
        parts = (features, random_captions(photos, CAPTIONS), _random_lengths(photos))
        return Batch(*(part.to(self.device) for part in parts))

    def bottom_up_tsv(self) -> Path:
        """Every photo has the same regions, which makes no odds to the time."""
        arrays = (100 * torch.rand(REGIONS, 4), torch.rand(REGIONS, FEATURE_WIDTH))
        cells = "\t".join(base64.b64encode(array.numpy()).decode() for array in arrays)
        with (path := self.scratch / "features.tsv").open("w") as file:
            file.writelines(f"{n}\t640\t480\t{REGIONS}\t{cells}\n" for n in range(IMPORTED_PHOTOS))
        return path

    def seeded_faster_rcnn(self) -> Path:
        """Untrained weights, with batch norms scaled so that the activations stay tame."""
        from detectron2 import model_zoo
        from detectron2.modeling import build_model

        cfg = model_zoo.get_config(f"{FASTER_RCNN}.yaml")
        cfg.MODEL.DEVICE = "cpu"
        torch.manual_seed(0)
        weights = build_model(cfg).state_dict()
        for key, value in weights.items():
            if key.endswith(("stem.conv1.norm.weight", "conv3.norm.weight")):
                value.fill_(0.02)
        torch.save({"model": weights}, self.scratch / "seeded.pth")
        return self.scratch / "seeded.pth"


def word_frequencies() -> Tensor:
    """[tokens]: Zipf's law. They start each model's output bias, so samples overlap references."""
    return torch.cat([torch.zeros(len(SPECIALS)), 1 / torch.arange(1, TOKENS - len(SPECIALS) + 1)])


def random_captions(photos: int, each: int) -> Tensor:
    count, positions = photos * each, torch.arange(MAX_LENGTH + 1)
    words = word_frequencies().multinomial(count * len(positions), True).view(count, -1)
    ends = _random_lengths(count)[:, None]
    captions = words.masked_fill(positions == ends, END).masked_fill(positions > ends, PAD)
    return captions.view(photos, each, -1)


def as_text(caption: list[int]) -> str:
    return " ".join(str(token) for token in caption if token != PAD)


def end_score(position: Tensor | int, lengths: Tensor) -> Tensor:
    """The end token's logit: no chance before a caption's set length, and a certainty at it."""
    return torch.where(position >= lengths, 1e4, -1e4)


def _random_lengths(count: int) -> Tensor:
    return (10.5 + 2.4 * torch.randn(count)).round().clamp(6, MAX_LENGTH).long()
