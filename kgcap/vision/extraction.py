"""Running a detector, and perhaps an encoder, over many photos."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import torch
from PIL.Image import Resampling
from torch import Tensor

from kgcap.runtime import ranks
from kgcap.runtime.model_names import Locate, as_given
from kgcap.runtime.progress import progress_bar
from kgcap.vision.detectors.classifier import CLASSIFIER, Classifier
from kgcap.vision.detectors.detectron2_setup import Detectron2Setup
from kgcap.vision.detectors.detr import DETR, Detr
from kgcap.vision.detectors.faster_rcnn import FasterRcnn
from kgcap.vision.encoder import ENCODER, Encoder
from kgcap.vision.grid import grid_boxes
from kgcap.vision.image_tokens import VLM, ImageTokens
from kgcap.vision.model_files import ModelFiles
from kgcap.vision.regions import Detector, Regions
from kgcap.vision.squares import Square, load_batches
from kgcap.vision.stored_settings import Settings
from kgcap.vision.weights import ROLES, Weights, check_unchanged, recorded_weights


@dataclass(frozen=True)
class Extractor:
    """The detector names the objects. The regions are its boxes, unless there is a grid."""

    detector: Detector | None
    encoder: Encoder | ImageTokens | None
    grid: int | None = None
    """How many cells it has."""
    weights: dict[str, Weights] = field(default_factory=dict)
    """Those that were loaded, by role."""

    @classmethod
    def from_settings(
        cls, settings: Settings, device: torch.device, locate: Locate = as_given
    ) -> Self:
        """From the settings that a features file or a model stores, with the weights recorded."""
        bfloat16 = settings["precision"] == "bfloat16"
        files = {role: _find(role, settings, locate) for role in ROLES if settings[role]}
        with ThreadPoolExecutor() as pool:  # Hashing goes on beside the loading.
            digests = {role: pool.submit(own.digest) for role, own in files.items()}
            detector = _build_detector(files.get("detector"), settings, device, bfloat16)
            encoder = _build_encoder(files.get("encoder"), settings, device, bfloat16)
        weights = {
            role: Weights(revision=own.revision, digest=digests[role].result())
            for role, own in files.items()
        }
        for role, recorded in recorded_weights(settings).items():
            check_unchanged(role, settings[role], recorded, weights[role])
        if settings.get("resize") != "own":
            for model in (detector, encoder):
                if model and not isinstance(model, ImageTokens):
                    model.square = model.square._replace(filter=Resampling.BICUBIC)
        grid = settings["regions"] if settings["backend"] == "grid" else None
        cells = encoder.count if isinstance(encoder, ImageTokens) else grid
        return cls(detector, encoder, cells, weights)

    @property
    def class_names(self) -> list[str]:
        return self.detector.class_names if self.detector else [""]

    @property
    def squares(self) -> list[Square]:
        return [model.square for model in (self.detector, self.encoder) if model]

    @torch.inference_mode()
    def __call__(self, pixels: Mapping[Square, Tensor]) -> Regions:
        photos = len(pixels[self.squares[0]])
        if self.detector:
            regions = self.detector(pixels[self.detector.square])
        else:
            regions = Regions.blank(photos, self.grid or 1)
        if self.grid:
            regions = regions._replace(boxes=grid_boxes(self.grid).expand(photos, -1, -1))
        if self.encoder:
            features = self.encoder(pixels[self.encoder.square], regions.boxes)
            regions = regions._replace(features=features)
        return Regions(*(part.cpu() for part in regions))


def extract_regions(
    paths: Sequence[Path],
    extractor: Extractor,
    batch_size: int,
    digests: Mapping[Path, str] | None = None,
) -> Iterator[Regions]:
    """Yield the photos' regions in order, a batch at a time. Only the first rank gets them."""

    def extract(batches: Sequence[Sequence[Path]]) -> Iterator[Regions]:
        return map(extractor, load_batches(batches, extractor.squares, digests))

    batches = [paths[start : start + batch_size] for start in range(0, len(paths), batch_size)]
    with progress_bar("regions", len(paths), "photo") as progress:
        for regions in ranks.map_in_turns(extract, batches):
            yield regions
            progress.update(len(regions.boxes))


def _find(role: str, settings: Settings, locate: Locate) -> ModelFiles | Detectron2Setup:
    name, backend = settings[role], settings["backend"]
    if role == "detector" and backend == "detectron2":
        own = settings["detectron2"]
        weights, classes = (own[key] and Path(own[key]) for key in ("weights", "classes"))
        return Detectron2Setup.find(name, weights, classes, locate)
    if role == "encoder":
        kind = VLM if backend == "vlm" else ENCODER
    else:
        kind = CLASSIFIER if backend == "classifier" else DETR
    return ModelFiles.as_recorded(role, name, kind, recorded_weights(settings).get(role), locate)


def _build_encoder(
    files: ModelFiles | Detectron2Setup | None,
    settings: Settings,
    device: torch.device,
    bfloat16: bool,
) -> Encoder | ImageTokens | None:
    if not isinstance(files, ModelFiles):
        return None
    if settings["backend"] == "vlm":
        return ImageTokens(files, device, bfloat16)
    return Encoder(files, settings["encoder_size"], device, bfloat16)


def _build_detector(
    files: ModelFiles | Detectron2Setup | None,
    settings: Settings,
    device: torch.device,
    bfloat16: bool,
) -> Detector | None:
    size, regions = settings["detector_size"], settings["regions"]
    if isinstance(files, Detectron2Setup):
        proposals = settings["detectron2"]["proposals"]
        return FasterRcnn(files, size, regions, proposals, device, bfloat16)
    if files and settings["backend"] == "classifier":
        return Classifier(files, size, device, bfloat16)
    return Detr(files, size, regions, device, bfloat16) if files else None
