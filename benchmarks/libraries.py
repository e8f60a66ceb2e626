"""Each library's own way to do a step: pycocoevalcap, transformers, detectron2, conceptnet-lite."""

import base64
import csv
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import torch
from PIL import Image
from pycocoevalcap.cider.cider import Cider
from torch import Tensor

from kgcap.vision.regions import pool_boxes

from . import workload as w
from .workload import Job, Workload


def cider_scores(candidates: Tensor, references: Tensor) -> Tensor:
    """[photos, k]. pycocoevalcap takes one candidate an entry, and counts frequencies anew."""
    photos, each = candidates.shape[:2]
    texts = [[w.as_text(caption) for caption in photo] for photo in references.tolist()]
    ours = {n: [w.as_text(caption)] for n, caption in enumerate(candidates.flatten(0, 1).tolist())}
    _, scores = Cider().compute_score({n: texts[n // each] for n in ours}, ours)
    return torch.from_numpy(scores).view(photos, each)


def reward(work: Workload) -> Job:
    references = work.batch(w.SCST_PHOTOS).references
    return partial(cider_scores, w.random_captions(w.SCST_PHOTOS, 1 + w.SAMPLES), references)


def features(work: Workload) -> Job:
    from transformers import AutoImageProcessor, AutoModel, AutoModelForObjectDetection

    def load(auto_class: type, name: str, side: int) -> tuple[Callable, Callable]:
        size = {"height": side, "width": side}
        processor = AutoImageProcessor.from_pretrained(name, size=size, do_center_crop=False)
        return processor, auto_class.from_pretrained(name).to(work.device)

    for_detector, detector = load(AutoModelForObjectDetection, w.DETECTOR, w.DETECTOR_SIZE)
    for_encoder, encoder = load(AutoModel, w.ENCODER, w.ENCODER_SIZE)

    def regions(photo: Image.Image) -> tuple[Tensor, ...]:
        output = detector(**for_detector(photo, return_tensors="pt").to(work.device))
        (found,) = for_detector.post_process_object_detection(output, threshold=0)
        best = found["scores"].topk(w.REGIONS).indices
        tokens = encoder(**for_encoder(photo, return_tensors="pt").to(work.device))[0]
        pooled = pool_boxes(tokens[:, 1:].mT.unflatten(2, (16, 16)), found["boxes"][None, best])[0]
        pooled = torch.cat([pooled, tokens[:, 0].expand_as(pooled)], 1)
        return pooled, found["boxes"][best], found["labels"][best], found["scores"][best]

    return partial(_one_at_a_time, work, regions)


def grid(work: Workload) -> Job:
    from transformers import AutoImageProcessor, SiglipVisionModel

    processor = AutoImageProcessor.from_pretrained(w.GRID_ENCODER)
    encoder = SiglipVisionModel.from_pretrained(w.GRID_ENCODER).to(work.device)

    def regions(photo: Image.Image) -> tuple[Tensor, ...]:
        patches, whole = encoder(**processor(photo, return_tensors="pt").to(work.device))[:2]
        cells = torch.nn.functional.adaptive_avg_pool2d(patches[0].T.unflatten(1, (14, 14)), 6)
        return (torch.cat([cells.flatten(1).T, whole.expand(w.REGIONS, -1)], 1),)

    return partial(_one_at_a_time, work, regions)


def importing(work: Workload) -> Job:
    """Through the csv module, as the makers' own readers go."""
    path = work.bottom_up_tsv()
    csv.field_size_limit(2**30)

    def job() -> None:
        with path.open() as lines, h5py.File(work.scratch / "features.h5", "w") as file:
            for key, _, _, count, *cells in csv.reader(lines, delimiter="\t"):
                for name, cell in zip(("boxes", "features"), cells, strict=True):
                    values = np.frombuffer(base64.b64decode(cell), np.float32)
                    file[f"{key}_{name}"] = values.reshape(int(count), -1)

    return job


def detectron2(work: Workload) -> Job:
    from detectron2 import model_zoo
    from detectron2.engine import DefaultPredictor

    cfg = model_zoo.get_config(f"{w.FASTER_RCNN}.yaml")
    cfg.MODEL.DEVICE, cfg.MODEL.WEIGHTS = work.device, str(work.seeded_faster_rcnn())
    cfg.INPUT.MIN_SIZE_TEST, cfg.MODEL.RPN.POST_NMS_TOPK_TEST = w.DETECTOR_SIZE, w.PROPOSALS
    cfg.MODEL.ROI_HEADS.SCORE_THRESH_TEST, cfg.TEST.DETECTIONS_PER_IMAGE = 0.0, w.REGIONS
    predictor, seen = DefaultPredictor(cfg), {}
    head = predictor.model.roi_heads.box_predictor
    head.register_forward_pre_hook(lambda _, inputs: seen.update(features=inputs[0]))

    def regions(photo: Image.Image) -> tuple[Tensor, ...]:
        square = np.asarray(photo.resize((w.DETECTOR_SIZE, w.DETECTOR_SIZE)))
        found = predictor(square[..., ::-1])["instances"]
        kept = seen["features"][: w.REGIONS]  # Which rows they are makes no odds to the time.
        return kept, found.pred_boxes.tensor, found.pred_classes, found.scores

    return partial(_one_at_a_time, work, regions)


def conceptnet(work: Workload) -> Job:
    from conceptnet_lite.db import load_dump_to_db

    def job() -> None:
        database = Path(tempfile.mkdtemp(dir=work.scratch), "conceptnet.db")
        load_dump_to_db(work.dump, database, delete_dump=False)

    return job


@torch.no_grad()
def _one_at_a_time(work: Workload, regions: Callable[[Image.Image], tuple[Tensor, ...]]) -> None:
    with h5py.File(work.scratch / "features.h5", "w") as file:
        for path in work.photos:
            parts = regions(Image.open(path).convert("RGB"))
            for key, part in zip(("features", "boxes", "classes", "scores"), parts, strict=False):
                file[f"{path.name}/{key}"] = part.cpu().numpy()
