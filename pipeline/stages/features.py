"""Extract the photos' regions, to one HDF5 file a split."""

from collections.abc import Sequence

import torch

from kgcap import ranks
from kgcap.devices import pick_device, uses_bfloat16
from kgcap.files import read_json
from kgcap.vision.classifier import Classifier
from kgcap.vision.detr import Detr
from kgcap.vision.encoder import Encoder
from kgcap.vision.extraction import extract_regions
from kgcap.vision.faster_rcnn import FasterRcnn
from kgcap.vision.regions import Detector
from kgcap.vision.store import write_regions

from .. import paths
from ..params import Features, Params


def run(params: Params, splits: Sequence[str]) -> None:
    settings, device = params.features, pick_device()
    names = {split: list(read_json(paths.photos(split))) for split in splits}
    # detectron2's trained weights have not been tried in bfloat16, so it must be asked for.
    is_untried = settings.precision == "auto" and settings.backend == "detectron2"
    bfloat16 = uses_bfloat16(settings.precision, device) and not is_untried
    detector, encoder = _build_detector(settings, device, bfloat16), None
    if settings.encoder:
        encoder = Encoder(settings.encoder, settings.encoder_size, device, bfloat16)
    stored = settings.model_dump(mode="json", exclude={"batch_size"})
    stored["precision"] = "bfloat16" if bfloat16 else "float32"
    for split in splits:
        photos = [params.data.images / name for name in names[split]]
        regions = extract_regions(photos, detector, encoder, settings.batch_size)
        if ranks.rank():
            list(regions)  # They go to the first rank.
        else:
            write_regions(
                paths.features(split), names[split], detector.class_names, stored, regions
            )


def _build_detector(settings: Features, device: torch.device, bfloat16: bool) -> Detector:
    if settings.backend == "hub":
        return Detr(settings.detector, settings.detector_size, settings.regions, device, bfloat16)
    if settings.backend == "classifier":
        return Classifier(settings.detector, settings.detector_size, device, bfloat16)
    return FasterRcnn(
        settings.detector,
        settings.detectron2.weights,
        settings.detectron2.classes,
        settings.detector_size,
        settings.regions,
        settings.detectron2.proposals,
        device,
        bfloat16,
    )
