"""Regions from detectron2's Faster R-CNN (section 3.1 of the paper)."""

import importlib.util
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from kgcap.errors import KgcapError, some
from kgcap.files import read_lines
from kgcap.vision.regions import Regions

# Its model zoo imports pkg_resources, which later releases of setuptools lack.
INSTALL_COMMAND = (
    'pip install --no-build-isolation "setuptools<81" '
    "git+https://github.com/facebookresearch/detectron2.git"
)


class FasterRcnn:
    """One region a proposal, ranked by its best class that survives non-maximum suppression."""

    def __init__(
        self,
        config: str,
        weights: Path | None,
        classes: Path | None,
        size: int,
        regions: int,
        proposals: int,
        device: torch.device,
        bfloat16: bool = False,
    ) -> None:
        if importlib.util.find_spec("detectron2") is None:
            raise KgcapError(f"detectron2 is not installed. Install it with:\n  {INSTALL_COMMAND}")
        from detectron2.modeling import build_model

        cfg = _read_config(config)
        cfg.MODEL.DEVICE = str(device)
        cfg.MODEL.RPN.POST_NMS_TOPK_TEST = proposals
        cfg.MODEL.ROI_HEADS.SCORE_THRESH_TEST = 0.0
        cfg.TEST.DETECTIONS_PER_IMAGE = -1
        self.class_names = _class_names(cfg, config, classes)
        self.size = size
        self._count = regions
        self._reads_bgr = cfg.INPUT.FORMAT == "BGR"
        self._model = build_model(cfg).eval()
        _load_weights(self._model, str(weights or cfg.MODEL.WEIGHTS), config)
        self._model.to(memory_format=torch.channels_last)

    def __call__(self, pixels: Tensor) -> Regions:
        model, predictor = self._model, self._model.roi_heads.box_predictor
        pixels = pixels.flip(1) if self._reads_bgr else pixels
        images = model.preprocess_image([{"image": photo.float()} for photo in pixels])
        grids = model.backbone(images.tensor.contiguous(memory_format=torch.channels_last))
        found = []
        # One photo at a time from here: each already gives the heads a batch of proposals.
        for index, proposals in enumerate(model.proposal_generator(images, grids)[0]):
            if len(proposals) == 0:
                proposals = self._whole_photo(proposals)
            own_grids = {name: grid[index : index + 1] for name, grid in grids.items()}
            features = self._box_features(own_grids, proposals.proposal_boxes)
            (detections,), (sources,) = predictor.inference(predictor(features), [proposals])
            best = _first_of_each(sources, self._count)
            kept = detections[best]
            boxes = kept.pred_boxes.tensor / self.size
            found.append((features[sources[best]], boxes, kept.pred_classes, kept.scores))
        return Regions(*(torch.stack(parts) for parts in zip(*found, strict=True)))

    def _box_features(self, grids: dict[str, Tensor], boxes: Any) -> Tensor:
        """What the box classifier sees: 2048 wide in C4 models, 1024 in FPN and DC5 ones."""
        heads = self._model.roi_heads
        levels = [grids[name] for name in heads.in_features]
        if hasattr(heads, "res5"):
            return heads.res5(heads.pooler(levels, [boxes])).mean((2, 3))
        return heads.box_head(heads.box_pooler(levels, [boxes]))

    def _whole_photo(self, no_proposals: Any) -> Any:
        from detectron2.structures import Boxes, Instances

        box = no_proposals.proposal_boxes.tensor.new_tensor([[0, 0, self.size, self.size]])
        return Instances(no_proposals.image_size, proposal_boxes=Boxes(box))


def _first_of_each(sources: Tensor, count: int) -> Tensor:
    """Where `count` distinct values first occur; the last is repeated if there are fewer."""
    positions = torch.arange(len(sources), device=sources.device)
    distinct, inverse = sources.unique(return_inverse=True)
    first = torch.zeros_like(distinct).scatter_reduce(
        0, inverse, positions, "amin", include_self=False
    )
    return first.sort().values[torch.arange(count, device=first.device).clamp(max=len(first) - 1)]


def _read_config(config: str) -> Any:
    from detectron2 import model_zoo
    from detectron2.config import get_cfg

    if Path(config).is_file():
        cfg = get_cfg()
        cfg.set_new_allowed(True)  # Visual Genome configs add keys for their attribute heads.
        cfg.merge_from_file(config)
    else:
        try:
            cfg = model_zoo.get_config(config.removesuffix(".yaml") + ".yaml", trained=True)
        except RuntimeError as error:
            raise KgcapError(
                f"{config} is neither a file nor in detectron2's model zoo. "
                "A model-zoo name looks like COCO-Detection/faster_rcnn_R_101_C4_3x."
            ) from error
    architecture = (cfg.MODEL.META_ARCHITECTURE, cfg.MODEL.ROI_HEADS.NAME)
    if architecture not in {("GeneralizedRCNN", h) for h in ("Res5ROIHeads", "StandardROIHeads")}:
        raise KgcapError(
            f"{config} builds {' with '.join(architecture)}. "
            "Use a GeneralizedRCNN with Res5ROIHeads or StandardROIHeads."
        )
    return cfg


def _class_names(cfg: Any, config: str, classes: Path | None) -> list[str]:
    from detectron2.data import MetadataCatalog

    if classes:
        names = [name for _, name in read_lines(classes)]
    elif cfg.DATASETS.TRAIN:
        names = MetadataCatalog.get(cfg.DATASETS.TRAIN[0]).get("thing_classes", [])
    else:
        names = []
    if len(names) != cfg.MODEL.ROI_HEADS.NUM_CLASSES:
        raise KgcapError(
            f"{config} has {cfg.MODEL.ROI_HEADS.NUM_CLASSES} classes, but "
            f"{classes or 'its data set'} names {len(names)}. "
            "Give a class list with one name a line, leaving out the background."
        )
    return list(names)


def _load_weights(model: Any, weights: str, config: str) -> None:
    from detectron2.checkpoint import DetectionCheckpointer

    class StrictCheckpointer(DetectionCheckpointer):
        """detectron2's own only logs the layers that it leaves random."""

        def _load_model(self, checkpoint: Any) -> Any:
            report = super()._load_model(checkpoint)
            if unset := [*report.missing_keys, *(key for key, *_ in report.incorrect_shapes)]:
                raise KgcapError(
                    f"{weights} does not fit {config}: it has no weights of the right shape for "
                    f"{some(unset, 3)}. Give the detector's trained weights."
                )
            return report

    if not weights:
        raise KgcapError(f"{config} names no weights. Give the detector's trained weights.")
    try:
        StrictCheckpointer(model).load(weights)
    except (OSError, AssertionError) as error:  # It asserts that the file exists.
        raise KgcapError(
            f"The weights {weights} cannot be read ({error}). Download them, and name the file."
        ) from error
