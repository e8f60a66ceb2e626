"""Extract one split's regions to HDF5."""

import torch

from kgcap.devices import pick_device
from kgcap.files import read_json
from kgcap.vision.detr import Detr
from kgcap.vision.encoder import Encoder
from kgcap.vision.extraction import extract_regions
from kgcap.vision.faster_rcnn import FasterRcnn
from kgcap.vision.regions import Detector
from kgcap.vision.store import write_regions

from .. import paths
from ..params import Features, Params


def run(params: Params, split: str) -> None:
    settings, device = params.features, pick_device()
    names = list(read_json(paths.photos(split)))
    detector = _build_detector(settings, device)
    encoder = Encoder(settings.encoder, settings.encoder_size, device) if settings.encoder else None
    photos = [params.data.images / name for name in names]
    write_regions(
        paths.features(split),
        names,
        detector.class_names,
        settings.model_dump(mode="json", exclude={"batch_size"}),
        extract_regions(photos, detector, encoder, settings.batch_size),
    )


def _build_detector(settings: Features, device: torch.device) -> Detector:
    if settings.backend == "hub":
        return Detr(settings.detector, settings.detector_size, settings.regions, device)
    return FasterRcnn(
        settings.detector,
        settings.detectron2.weights,
        settings.detectron2.classes,
        settings.detector_size,
        settings.regions,
        settings.detectron2.proposals,
        device,
    )
