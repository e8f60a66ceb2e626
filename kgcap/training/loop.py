"""What XE and SCST share: epochs of updates, checkpoints, and keeping the best epoch."""

import logging
import math
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch

from kgcap.errors import KgcapError
from kgcap.models.interface import CaptionModel
from kgcap.runtime import ranks
from kgcap.runtime.heap import release_gaps
from kgcap.runtime.progress import progress_bar
from kgcap.training.averaging import update_average, using_weights
from kgcap.training.checkpoint import Figures, Progress, load_checkpoint, save_checkpoint
from kgcap.training.examples import Examples
from kgcap.training.schedule import Schedule
from kgcap.training.updates import Objective, Speedups, Updater

log = logging.getLogger(__name__)
_UPDATES_BETWEEN_READS = {"cpu": 1, "cuda": 10}  # Reading a figure waits for the device.
_SECONDS_BETWEEN_CHECKPOINTS = 60.0


class Phase(NamedTuple):
    title: str
    objective: Objective
    has_dropout: bool
    fits_a_graph: bool = True
    """Whether the objective never waits for the device."""


class Training:
    """One phase's run. It goes on from its checkpoint, if there is one."""

    def __init__(
        self,
        model: CaptionModel,
        phase: Phase,
        schedule: Schedule,
        speedups: Speedups,
        checkpoint: Path,
    ) -> None:
        self._phase, self._schedule, self._checkpoint = phase, schedule, checkpoint
        speedups = replace(speedups, cuda_graphs=speedups.cuda_graphs and phase.fits_a_graph)
        settings = (
            schedule.learning_rate,
            speedups,
            schedule.optimizer,
            schedule.max_gradient_norm,
        )
        self._updater = Updater(model, phase.objective, *settings)
        resumes = checkpoint.exists()
        self._progress = load_checkpoint(checkpoint, self._updater) if resumes else Progress()
        self._saved_at = time.monotonic()

    def run(
        self,
        examples: Examples,
        validate: Callable[[], Figures],
        record: Callable[[int, Figures], None],
    ) -> Figures:
        """Leave the model with its best weights, and return that epoch's number and scores."""
        model, schedule, history = self._updater.model, self._schedule, self._progress.history
        for epoch, figures in enumerate(history, 1):
            record(epoch, figures)
        while not schedule.is_over(history):
            epoch = len(history) + 1
            figures = self._finish_epoch(epoch, examples) | {"learning_rate": schedule.rate(epoch)}
            kept = self._progress.average or model.trainable_state()
            with using_weights(model.eval(), kept):
                figures |= {f"val_{name}": score for name, score in validate().items()}
            history.append(figures)
            if schedule.best_epoch(history) == epoch:
                self._progress.best_weights = deepcopy(kept)
            self._progress.updates, self._progress.totals = 0, {}
            self._save()
            record(epoch, figures)
            log.info("epoch %d: %s", epoch, ", ".join(f"{k} {v:.4g}" for k, v in figures.items()))
        model.load_trainable_state(self._progress.best_weights)
        log.info("Keeping epoch %d", best := schedule.best_epoch(history))
        scores = {k[4:]: v for k, v in history[best - 1].items() if k.startswith("val_")}
        return {"epoch": best, **scores}

    def _finish_epoch(self, epoch: int, examples: Examples) -> Figures:
        updater, schedule, progress = self._updater, self._schedule, self._progress
        updater.model.train(self._phase.has_dropout)
        order = examples.order(schedule.batch_size, schedule.seed, epoch)
        with progress_bar(f"{self._phase.title} epoch {epoch}", len(order), "batch") as bar:
            bar.update(progress.updates)
            for batch in examples.batches(order[progress.updates :]):
                updater.set_learning_rate(
                    schedule.rate(epoch, (progress.updates + 0.5) / len(order))
                )
                figures = updater(batch)
                progress.totals = {k: progress.totals.get(k, 0) + v for k, v in figures.items()}
                progress.updates += 1
                if schedule.averaging:
                    self._average(epoch, len(order))
                bar.update()
                release_gaps()
                if progress.updates % _UPDATES_BETWEEN_READS[updater.device.type] == 0:
                    bar.set_postfix(self._means(), refresh=False)
                    waited = time.monotonic() - self._saved_at
                    if ranks.from_all(waited)[0] >= _SECONDS_BETWEEN_CHECKPOINTS:
                        self._check_weights()
                        self._save()
        self._check_weights()
        return self._means()

    def _average(self, epoch: int, updates_an_epoch: int) -> None:
        """A plain mean, until there have been as many updates as the average spans."""
        so_far = (epoch - 1) * updates_an_epoch + self._progress.updates
        span = min(so_far, max(1, self._schedule.averaging * updates_an_epoch))
        update_average(self._progress.average, self._updater.model, span)

    def _means(self) -> Figures:
        totals, updates = self._progress.totals, self._progress.updates
        means = {name: ranks.mean(total).item() / updates for name, total in totals.items()}
        if not math.isfinite(means["loss"]):
            raise self._diverged(f"the loss became {means['loss']}")
        return means

    def _check_weights(self) -> None:
        """A bad gradient shows in the loss only at the next update."""
        if not all(map(torch.all, map(torch.isfinite, self._updater.trained))):
            raise self._diverged("the weights became NaN")

    def _diverged(self, sign: str) -> KgcapError:
        epoch, update = len(self._progress.history) + 1, self._progress.updates
        kept = f" The last good checkpoint is {self._checkpoint}." * self._checkpoint.exists()
        return KgcapError(
            f"{self._phase.title} epoch {epoch}: {sign} by update {update}. "
            f"Lower the learning rate.{kept}"
        )

    def _save(self) -> None:
        save_checkpoint(self._checkpoint, self._updater, self._progress)
        self._saved_at = time.monotonic()
