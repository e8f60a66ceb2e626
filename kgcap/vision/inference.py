"""Rewriting a trained network's layers, once, so that it infers faster."""

from typing import Any

from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights


def fold_batch_norm(conv: nn.Conv2d, norm: Any, epsilon: float) -> None:
    """Give a convolution the effect of the frozen norm after it, saving passes over memory."""
    conv.weight, conv.bias = fuse_conv_bn_weights(
        conv.weight, conv.bias, norm.running_mean, norm.running_var, epsilon, norm.weight, norm.bias
    )


def store_in_bfloat16(network: nn.Module) -> None:
    """Convert the weights that autocast would otherwise convert for every batch."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear | nn.Conv2d):
            layer.bfloat16()
