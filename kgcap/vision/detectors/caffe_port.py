"""The Visual Genome detector of Anderson et al. (2018), as py-bottom-up-attention ports it.

That fork of detectron2 has config keys that make a C4 model match the original in Caffe. The
library ignores them. Its attribute head is left out, since nothing here reads attributes.
"""

from types import MethodType
from typing import Any

import torch.nn.functional as F
from torch import Tensor


def follow_caffe(network: Any, cfg: Any) -> None:
    """Change a newly built network as those keys ask, if the config has any."""
    if cfg.MODEL.get("CAFFE_MAXPOOL"):
        stem = getattr(network.backbone, "bottom_up", network.backbone).stem
        stem.forward = MethodType(_stem_without_padding, stem)
    if (width := cfg.MODEL.PROPOSAL_GENERATOR.get("HID_CHANNELS", -1)) != -1:
        proposer = network.proposal_generator
        proposer.rpn_head = type(head := proposer.rpn_head)(
            in_channels=head.conv.in_channels,
            num_anchors=head.objectness_logits.out_channels,
            conv_dims=[width],
        )
    if not cfg.MODEL.ROI_BOX_HEAD.get("RES5HALVE", True) and hasattr(network.roi_heads, "res5"):
        res5 = network.roi_heads.res5
        res5[0].conv1.stride = res5[0].shortcut.stride = (1, 1)
        for block in res5:
            block.conv2.padding = block.conv2.dilation = (2, 2)


def _stem_without_padding(stem: Any, pixels: Tensor) -> Tensor:
    return F.max_pool2d(stem.conv1(pixels).relu_(), 3, stride=2, ceil_mode=True)
