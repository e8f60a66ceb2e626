"""One update on a batch: alone, across ranks, or replayed as a CUDA graph."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from kgcap.models.compiling import compile_steps
from kgcap.models.interface import CaptionModel
from kgcap.runtime import ranks
from kgcap.runtime.devices import mixed_precision
from kgcap.training.examples import TrainingBatch
from kgcap.training.graphs import Graphed

Optimizer = Literal["adam", "rmsprop"]
Objective = Callable[[TrainingBatch], dict[str, Tensor]]
"""From a batch to "loss" and other figures.

Each figure's mean over the ranks is that of the whole batch.
"""

_OPTIMIZERS: dict[Optimizer, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, fused=True),
    "rmsprop": torch.optim.RMSprop,
}


@dataclass(frozen=True)
class Speedups:
    bfloat16: bool = False
    compile: bool = False
    cuda_graphs: bool = False


class Updater:
    def __init__(
        self,
        model: CaptionModel,
        objective: Objective,
        learning_rate: float,
        speedups: Speedups,
        optimizer: Optimizer = "adam",
        max_gradient_norm: float | None = None,
    ) -> None:
        self.model, self.device, graphs = model, model.device, speedups.cuda_graphs
        # A graph would keep a float for ever, where a schedule can overwrite a tensor.
        rate = torch.tensor(learning_rate, device=self.device) if graphs else learning_rate
        self.trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self._optimizer = _OPTIMIZERS[optimizer](self.trained, rate, capturable=graphs)
        self._max_gradient_norm = max_gradient_norm
        if speedups.compile:
            compile_steps(model)
        self._bfloat16 = speedups.bfloat16
        self._figures: nn.Module = _Figures(model, objective)
        if ranks.count() > 1:
            self._figures = DistributedDataParallel(self._figures, gradient_as_bucket_view=True)
        self._run = Graphed(self._update) if graphs else self._update

    def __call__(self, batch: TrainingBatch) -> dict[str, Tensor]:
        """The objective's figures, which are valid until the next update."""
        return self._run(batch)

    def set_learning_rate(self, rate: float) -> None:
        (group,) = self._optimizer.param_groups
        group["lr"] = group["lr"].fill_(rate) if isinstance(group["lr"], Tensor) else rate

    def state_dict(self) -> dict[str, Any]:
        moments = self._optimizer.state_dict()["state"]
        return {"weights": self.model.trainable_state(), "moments": moments}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        """The optimiser's settings stay as they are, since they suit this device."""
        self.model.load_trainable_state(saved["weights"])
        groups = self._optimizer.state_dict()["param_groups"]
        self._optimizer.load_state_dict({"state": saved["moments"], "param_groups": groups})

    def _update(self, batch: TrainingBatch) -> dict[str, Tensor]:
        self._optimizer.zero_grad()
        with mixed_precision(self.device, self._bfloat16):
            figures = self._figures(batch)
        figures["loss"].backward()
        if self._max_gradient_norm:
            nn.utils.clip_grad_norm_(self.trained, self._max_gradient_norm, foreach=True)
        self._optimizer.step()
        return {name: value.detach() for name, value in figures.items()}


class _Figures(nn.Module):
    """DistributedDataParallel must see all the work on a batch as one call of one module."""

    def __init__(self, model: CaptionModel, objective: Objective) -> None:
        super().__init__()
        self.model = model
        self.objective = objective

    def forward(self, batch: TrainingBatch) -> dict[str, Tensor]:
        return self.objective(batch)
