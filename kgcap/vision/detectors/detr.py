"""Regions from a DETR model on the Hugging Face hub."""

from importlib.metadata import version
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from kgcap.errors import KgcapError
from kgcap.vision.inference import fold_batch_norm
from kgcap.vision.model_files import Kind, ModelFiles
from kgcap.vision.pixel_model import load_hub_model
from kgcap.vision.regions import Regions, pool_boxes
from kgcap.vision.squares import Square

DETR = Kind("a DETR", "facebook/detr-resnet-50", lambda config: config.get("model_type") == "detr")
_BATCH_NORM_EPSILON = 1e-5  # Fixed in DetrFrozenBatchNorm2d.forward.


class Detr:
    """Keeps the queries with the best scores, however low, so a blank photo has regions too."""

    def __init__(
        self,
        model: str | ModelFiles,
        size: int,
        regions: int,
        device: torch.device,
        bfloat16: bool = False,
    ) -> None:
        from transformers import AutoModelForObjectDetection

        files = ModelFiles.of(model, DETR)
        self._model, own_filter = load_hub_model(AutoModelForObjectDetection, files, device)
        self.network = self._model.network
        config = self.network.config
        if regions > config.num_queries:
            raise KgcapError(
                f"{files.name} finds {config.num_queries} regions at most. Ask for fewer."
            )
        self.class_names = [config.id2label[index] for index in range(config.num_labels)]
        self.square = Square(size, own_filter)
        self._count = regions
        self._backbone = self.network.model.backbone
        _fold_batch_norms(self._backbone)
        if bfloat16:
            self._model.use_bfloat16()

    def __call__(self, pixels: Tensor) -> Regions:
        grids: list[Tensor] = []

        def keep_last_grid(_module: nn.Module, _inputs: Any, grids_and_masks: Any) -> None:
            grids.append(grids_and_masks[-1][0].float())

        read: list[torch.Size] = []  # What DETR's transformer is given is the feature map.
        projection = self.network.model.input_projection
        with (
            self._backbone.register_forward_hook(keep_last_grid),
            projection.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0].shape)),
        ):
            output = self._model(pixels)
        if [grid.shape for grid in grids] != read:
            raise KgcapError(
                f"With transformers {version('transformers')}, DETR's backbone does not give its "
                "feature map where kgcap expects it. Upgrade transformers and kgcap."
            )
        logits, boxes = output.logits.float(), output.pred_boxes.float()
        scores, classes = logits.softmax(-1)[..., :-1].max(-1)  # The last is "no object".
        scores, best = scores.topk(self._count)
        centres, sides = boxes.take_along_dim(best[..., None], 1).chunk(2, -1)
        boxes = torch.cat([centres - sides / 2, centres + sides / 2], -1).clamp(0, 1)
        return Regions(pool_boxes(grids[0], boxes), boxes, classes.gather(1, best), scores)


def _fold_batch_norms(backbone: nn.Module) -> None:
    from transformers.models.detr.modeling_detr import DetrFrozenBatchNorm2d

    for parent in list(backbone.modules()):
        for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, DetrFrozenBatchNorm2d):
                fold_batch_norm(conv, norm, _BATCH_NORM_EPSILON)
                setattr(parent, name, nn.Identity())
