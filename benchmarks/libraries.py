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
from pycocoevalcap.cider.cider_scorer import CiderScorer
from torch import Tensor

from kgcap.vision.regions import pool_boxes

from . import workload as w
from .workload import Job, Workload


def cider_against(references: Tensor) -> Callable[[Tensor], Tensor]:
    """From candidates [photos, k, length] to their scores. Frequencies are counted once."""
    texts = [[w.as_text(caption) for caption in photo] for photo in references.tolist()]
    counted = CiderScorer()
    for own in texts:
        counted += (own[0], own)
    counted.compute_doc_freq()

    def scores(candidates: Tensor) -> Tensor:
        scorer = CiderScorer()
        scorer.document_frequency = counted.document_frequency
        for captions, own in zip(candidates.tolist(), texts, strict=True):
            for caption in captions:
                scorer += (w.as_text(caption), own)
        return torch.tensor(scorer.compute_cider()).view(candidates.shape[:2])

    return scores


def reward(work: Workload) -> Job:
    scores = cider_against(work.batch(w.SCST_PHOTOS).references)
    return partial(scores, w.random_captions(w.SCST_PHOTOS, 1 + w.SAMPLES))


def features(work: Workload) -> Job:
    from transformers import AutoImageProcessor, AutoModel, AutoModelForObjectDetection
    from transformers.image_transforms import center_to_corners_format

    def load(auto_class: type, name: str, side: int) -> tuple[Callable, Callable]:
        size = {"height": side, "width": side}
        processor = AutoImageProcessor.from_pretrained(name, size=size, do_center_crop=False)
        return processor, auto_class.from_pretrained(name).to(work.device)

    for_detector, detector = load(AutoModelForObjectDetection, w.DETECTOR, w.DETECTOR_SIZE)
    for_encoder, encoder = load(AutoModel, w.ENCODER, w.ENCODER_SIZE)

    def regions(photos: list[Image.Image]) -> tuple[Tensor, ...]:
        output = detector(**for_detector(photos, return_tensors="pt").to(work.device))
        scores, classes = output.logits.softmax(2)[..., :-1].max(2)
        scores, best = scores.topk(w.REGIONS)
        boxes = center_to_corners_format(output.pred_boxes.take_along_dim(best[..., None], 1))
        tokens = encoder(**for_encoder(photos, return_tensors="pt").to(work.device))[0].float()
        pooled = pool_boxes(tokens[:, 1:].mT.unflatten(2, (16, 16)), boxes.float())
        pooled = torch.cat([pooled, tokens[:, :1].expand_as(pooled)], 2)
        return pooled, boxes, classes.gather(1, best), scores

    return partial(_in_batches, work, regions, w.PHOTOS_AT_ONCE[work.device], work.bfloat16)


def grid(work: Workload) -> Job:
    from transformers import AutoImageProcessor, SiglipVisionModel

    processor = AutoImageProcessor.from_pretrained(w.GRID_ENCODER)
    dtype = torch.bfloat16 if work.bfloat16 else torch.float32
    encoder = SiglipVisionModel.from_pretrained(w.GRID_ENCODER, dtype=dtype).to(work.device)

    def regions(photos: list[Image.Image]) -> tuple[Tensor, ...]:
        patches, whole = encoder(**processor(photos, return_tensors="pt").to(work.device))[:2]
        cells = torch.nn.functional.adaptive_avg_pool2d(patches.mT.unflatten(2, (14, 14)), 6)
        return (torch.cat([cells.flatten(2).mT, whole[:, None].expand(-1, w.REGIONS, -1)], 2),)

    return partial(_in_batches, work, regions, w.PHOTOS_AT_ONCE[work.device])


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

    def regions(photos: list[Image.Image]) -> tuple[Tensor, ...]:
        square = np.asarray(photos[0].resize((w.DETECTOR_SIZE, w.DETECTOR_SIZE)))
        found = predictor(square[..., ::-1])["instances"]
        kept = seen["features"][: w.REGIONS]  # Which rows they are makes no odds to the time.
        return kept, found.pred_boxes.tensor, found.pred_classes, found.scores

    return partial(_in_batches, work, regions, 1)  # The predictor takes no batches.


def conceptnet(work: Workload) -> Job:
    from conceptnet_lite.db import load_dump_to_db

    def job() -> None:
        database = Path(tempfile.mkdtemp(dir=work.scratch), "conceptnet.db")
        load_dump_to_db(work.dump, database, delete_dump=False)

    return job


@torch.no_grad()
def _in_batches(
    work: Workload,
    regions: Callable[[list[Image.Image]], tuple[Tensor, ...]],
    size: int,
    autocast: bool = False,
) -> None:
    with (
        h5py.File(work.scratch / "features.h5", "w") as file,
        torch.autocast(work.device, torch.bfloat16, enabled=autocast),
    ):
        for start in range(0, len(work.photos), size):
            parts = regions([Image.open(p).convert("RGB") for p in work.photos[start:][:size]])
            for key, part in zip(("features", "boxes", "classes", "scores"), parts, strict=False):
                file[f"{start}/{key}"] = part.cpu().half().numpy()
