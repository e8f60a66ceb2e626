"""How long a phase trains, how fast, and which of its epochs is the best."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from kgcap.training.checkpoint import Figures
from kgcap.training.updates import Optimizer

_WARM_UP = 0.05


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    """Photos an update, over all ranks."""
    learning_rate: float
    decay: float = 1.0
    decay_every: int = 1
    seed: int = 0
    """Of the photos' order, which every rank must draw alike."""
    optimizer: Optimizer = "adam"
    monitor: str = "CIDEr"
    patience: int | None = None
    """Epochs without a better `monitor`, after which training stops."""
    averaging: float = 0.0
    """The epochs that a moving average of the weights spans, if that is what is validated."""
    schedule: Literal["steps", "linear"] = "steps"
    max_gradient_norm: float | None = None

    def rate(self, epoch: int, within: float = 0.5) -> float:
        """`within` is the share of the epoch that is done, halfway through the update."""
        if self.schedule == "linear":
            done = (epoch - 1 + within) / self.epochs
            return self.learning_rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
        return self.learning_rate * self.decay ** ((epoch - 1) // self.decay_every)

    def best_epoch(self, history: Sequence[Figures]) -> int:
        scores = [figures[f"val_{self.monitor}"] for figures in history]
        return scores.index(max(scores)) + 1

    def is_over(self, history: Sequence[Figures]) -> bool:
        done = len(history)
        return done == self.epochs or (
            done > 0 and done - self.best_epoch(history) == self.patience
        )
