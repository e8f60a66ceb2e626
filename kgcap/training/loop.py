"""What XE and SCST share: epochs of updates, and keeping the best epoch."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor

from kgcap import ranks
from kgcap.errors import KgcapError
from kgcap.heap import release_gaps
from kgcap.models.interface import CaptionModel
from kgcap.progress import progress_bar
from kgcap.training.examples import Examples
from kgcap.training.updates import Optimizer, Updater

Figures = dict[str, float]

log = logging.getLogger(__name__)
_UPDATES_BETWEEN_READS = 10  # Reading a figure waits for the device.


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


def run_epochs(
    title: str,
    updater: Updater,
    examples: Examples,
    schedule: Schedule,
    before_each: Callable[[], object],
) -> Iterator[Figures]:
    """Yield each epoch's mean figures."""
    rates = torch.optim.lr_scheduler.StepLR(updater.optimizer, schedule.decay_every, schedule.decay)
    shuffler = torch.Generator().manual_seed(schedule.seed)
    updates = math.ceil(len(examples) / schedule.batch_size)
    for epoch in range(1, schedule.epochs + 1):
        before_each()
        results = (updater(*batch) for batch in examples.shuffled(schedule.batch_size, shuffler))
        figures = _mean_figures(f"{title} epoch {epoch}", results, updates)
        yield figures | {"learning_rate": float(rates.get_last_lr()[0])}
        rates.step()


def _mean_figures(title: str, results: Iterable[dict[str, Tensor]], updates: int) -> Figures:
    totals: dict[str, Tensor] = {}
    with progress_bar(title, updates, "batch") as progress:
        for update, figures in enumerate(results, 1):
            totals = {name: totals.get(name, 0) + value for name, value in figures.items()}
            progress.update()
            release_gaps()
            if update % _UPDATES_BETWEEN_READS == 0 or update == updates:
                means = {name: ranks.mean(total).item() / update for name, total in totals.items()}
                if not math.isfinite(means["loss"]):
                    raise KgcapError(
                        f"{title}: the loss became {means['loss']} by update {update}. "
                        "Lower the learning rate."
                    )
                progress.set_postfix(means, refresh=False)
    return means


def keep_best_epoch(
    model: CaptionModel,
    epochs: Iterable[Figures],
    validate: Callable[[CaptionModel], Figures],
    monitor: str,
    patience: int | None,
    record: Callable[[int, Figures], None],
) -> Figures:
    """Validate after each epoch, and stop early after `patience` epochs without a better score.

    The model is left with its best weights; that epoch's number and scores are returned.
    """
    best: Figures = {}
    for epoch, training in enumerate(epochs, 1):
        scores = validate(model)
        figures = training | {f"val_{name}": score for name, score in scores.items()}
        record(epoch, figures)
        log.info("epoch %d: %s", epoch, ", ".join(f"{k} {v:.4g}" for k, v in figures.items()))
        if not best or scores[monitor] > best[monitor]:
            best, weights = {"epoch": epoch, **scores}, deepcopy(model.state_dict())
        elif epoch - best["epoch"] == patience:
            break
    model.load_state_dict(weights)
    log.info("Keeping epoch %d", best["epoch"])
    return best
