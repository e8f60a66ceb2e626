"""A moving average of the weights. torch's AveragedModel would also copy the frozen ones."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy

import torch
from torch import Tensor

from kgcap.models.interface import CaptionModel


@torch.no_grad()
def update_average(average: dict[str, Tensor], model: CaptionModel, span: float) -> None:
    for name, value in model.trainable_state().items():
        if name in average and value.is_floating_point():
            average[name].lerp_(value, 1 / span)
        else:
            average[name] = value.clone()


@contextmanager
def using_weights(model: CaptionModel, weights: dict[str, Tensor]) -> Iterator[None]:
    own = deepcopy(model.trainable_state())
    model.load_trainable_state(weights)
    yield
    model.load_trainable_state(own)
