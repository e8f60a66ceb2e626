"""Regions from detectron2's Faster R-CNN (section 3.1 of the paper)."""

from typing import Any

import torch
from PIL.Image import Resampling
from torch import Tensor

from kgcap.errors import KgcapError, some
from kgcap.runtime.devices import mixed_precision
from kgcap.vision.detectors.c4_head import C4Head
from kgcap.vision.detectors.caffe_port import follow_caffe
from kgcap.vision.detectors.detectron2_setup import Detectron2Setup
from kgcap.vision.inference import fold_batch_norm, store_in_bfloat16
from kgcap.vision.regions import Regions
from kgcap.vision.squares import Square


class FasterRcnn:
    """One region a proposal, ranked by its best class that survives non-maximum suppression."""

    def __init__(
        self,
        setup: Detectron2Setup,
        size: int,
        regions: int,
        proposals: int,
        device: torch.device,
        bfloat16: bool = False,
    ) -> None:
        from detectron2.modeling import build_model

        cfg = setup.cfg.clone()
        cfg.MODEL.DEVICE = str(device)
        cfg.MODEL.RPN.POST_NMS_TOPK_TEST = proposals
        cfg.MODEL.ROI_HEADS.SCORE_THRESH_TEST = 0.0
        cfg.TEST.DETECTIONS_PER_IMAGE = -1
        self.class_names = setup.class_names
        self.square = Square(size, Resampling.BILINEAR)
        self._count = regions
        self._reads_bgr = cfg.INPUT.FORMAT == "BGR"
        self.network = build_model(cfg)
        follow_caffe(self.network, cfg)
        self.network.to(device).eval()
        _load_weights(self.network, setup.checkpoint, setup.name)
        _fold_batch_norms(self.network)
        self.network.to(memory_format=torch.channels_last)
        heads = self.network.roi_heads
        has_separable_pooling = cfg.MODEL.ROI_BOX_HEAD.POOLER_TYPE == "ROIAlignV2"
        self._c4_head = C4Head(heads) if hasattr(heads, "res5") and has_separable_pooling else None
        # Proposals, scores and boxes stay in float32: they cost little, and need the digits.
        self._precision = mixed_precision(device, bfloat16)
        if bfloat16:
            store_in_bfloat16(self.network.backbone)
            store_in_bfloat16(heads.res5 if hasattr(heads, "res5") else heads.box_head)

    def __call__(self, pixels: Tensor) -> Regions:
        model, predictor = self.network, self.network.roi_heads.box_predictor
        pixels = pixels.flip(1) if self._reads_bgr else pixels
        images = model.preprocess_image([{"image": photo.float()} for photo in pixels])
        with self._precision:
            grids = model.backbone(images.tensor.contiguous(memory_format=torch.channels_last))
        grids = {name: grid.float() for name, grid in grids.items()}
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
            boxes = kept.pred_boxes.tensor / self.square.size
            found.append((features[sources[best]], boxes, kept.pred_classes, kept.scores))
        return Regions(*(torch.stack(parts) for parts in zip(*found, strict=True)))

    def _box_features(self, grids: dict[str, Tensor], boxes: Any) -> Tensor:
        """What the box classifier sees: 2048 wide in C4 models, 1024 in FPN and DC5 ones."""
        heads = self.network.roi_heads
        levels = [grids[name] for name in heads.in_features]
        if self._c4_head:
            return self._c4_head(levels[0], boxes, self._precision)
        is_c4 = hasattr(heads, "res5")
        bins = (heads.pooler if is_c4 else heads.box_pooler)(levels, [boxes])
        with self._precision:
            return (heads.res5(bins).mean((2, 3)) if is_c4 else heads.box_head(bins)).float()

    def _whole_photo(self, no_proposals: Any) -> Any:
        from detectron2.structures import Boxes, Instances

        box = no_proposals.proposal_boxes.tensor.new_tensor([[0, 0, 1, 1]]) * self.square.size
        return Instances(no_proposals.image_size, proposal_boxes=Boxes(box))


def _fold_batch_norms(model: Any) -> None:
    from detectron2.layers import Conv2d, FrozenBatchNorm2d

    for conv in list(model.modules()):
        if isinstance(conv, Conv2d) and isinstance(conv.norm, FrozenBatchNorm2d):
            fold_batch_norm(conv, conv.norm, conv.norm.eps)
            conv.norm = None


def _first_of_each(sources: Tensor, count: int) -> Tensor:
    """Where `count` distinct values first occur; the last is repeated if there are fewer."""
    positions = torch.arange(len(sources), device=sources.device)
    distinct, inverse = sources.unique(return_inverse=True)
    first = torch.zeros_like(distinct).scatter_reduce(
        0, inverse, positions, "amin", include_self=False
    )
    return first.sort().values[torch.arange(count, device=first.device).clamp(max=len(first) - 1)]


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

    try:
        StrictCheckpointer(model).load(weights)
    except KgcapError:
        raise
    except Exception as error:  # Unpickling another kind of file can raise anything.
        raise KgcapError(
            f"The weights {weights} cannot be read ({error}). Name a detectron2 checkpoint."
        ) from error
