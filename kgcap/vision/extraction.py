"""Running a detector, and perhaps an encoder, over many photos."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor

from kgcap import ranks
from kgcap.digests import bytes_digest, digest
from kgcap.progress import progress_bar
from kgcap.vision.batches import load_batches
from kgcap.vision.classifier import Classifier
from kgcap.vision.detr import Detr
from kgcap.vision.encoder import Encoder
from kgcap.vision.faster_rcnn import FasterRcnn
from kgcap.vision.grid import Grid
from kgcap.vision.regions import Detector, Regions


@dataclass(frozen=True)
class Extractor:
    detector: Detector
    encoder: Encoder | None

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any], device: torch.device) -> Self:
        """From the settings that a features file or a model stores."""
        bfloat16 = settings["precision"] == "bfloat16"
        detector, encoder = _build_detector(settings, device, bfloat16), None
        if settings["encoder"]:
            encoder = Encoder(settings["encoder"], settings["encoder_size"], device, bfloat16)
        return cls(detector, encoder)

    @property
    def sizes(self) -> list[int]:
        return [part.size for part in (self.detector, self.encoder) if part]

    def weights_digest(self) -> str:
        """A model on the hub can change while its name stays the same."""
        networks = [part.network for part in (self.detector, self.encoder) if part]
        weights = (w.cpu().flatten() for network in networks for w in network.state_dict().values())
        return digest([bytes_digest(values.view(torch.uint8).numpy()) for values in weights])

    @torch.inference_mode()
    def __call__(self, pixels: Mapping[int, Tensor]) -> Regions:
        regions = self.detector(pixels[self.detector.size])
        if self.encoder:
            features = self.encoder(pixels[self.encoder.size], regions.boxes)
            regions = regions._replace(features=features)
        return Regions(*(part.cpu() for part in regions))


def extract_regions(
    paths: Sequence[Path], extractor: Extractor, batch_size: int
) -> Iterator[Regions]:
    """Yield the photos' regions in order, a batch at a time. Only the first rank gets them."""

    def extract(batches: Sequence[Sequence[Path]]) -> Iterator[Regions]:
        return map(extractor, load_batches(batches, extractor.sizes))

    batches = [paths[start : start + batch_size] for start in range(0, len(paths), batch_size)]
    with progress_bar("regions", len(paths), "photo") as progress:
        for regions in ranks.map_in_turns(extract, batches):
            yield regions
            progress.update(len(regions.boxes))


def _build_detector(settings: Mapping[str, Any], device: torch.device, bfloat16: bool) -> Detector:
    name, size, regions = settings["detector"], settings["detector_size"], settings["regions"]
    if settings["backend"] == "hub":
        return Detr(name, size, regions, device, bfloat16)
    if settings["backend"] == "grid":
        objects = Detr(name, size, regions, device, bfloat16) if name else None
        return Grid(regions, settings["encoder_size"], objects)
    if settings["backend"] == "classifier":
        return Classifier(name, size, device, bfloat16)
    own = settings["detectron2"]
    weights, classes = (own[key] and Path(own[key]) for key in ("weights", "classes"))
    return FasterRcnn(name, weights, classes, size, regions, own["proposals"], device, bfloat16)
