"""What XE and SCST share: an epoch of updates, and keeping the best epoch."""

import logging
import math
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor
from tqdm import tqdm

from kgcap.errors import KgcapError
from kgcap.models.inputs import PhotoInputs
from kgcap.models.interface import CaptionModel, Memory
from kgcap.text.corpus import Corpus

Figures = dict[str, float]
Objective = Callable[[Memory, Tensor], dict[str, Tensor]]
"""From a batch's memory and references [photos, captions, length] to "loss" and other figures."""

log = logging.getLogger(__name__)
_UPDATES_BETWEEN_READS = 10  # Reading a figure waits for the device.


@dataclass(frozen=True)
class Examples:
    inputs: PhotoInputs
    references: Corpus

    def __post_init__(self) -> None:
        if len(self.inputs) != len(self.references):
            raise KgcapError(
                "The features and the tokens are of different photos. Run `dvc repro`."
            )


def run_epoch(
    model: CaptionModel,
    examples: Examples,
    objective: Objective,
    optimizer: torch.optim.Optimizer,
    batch_size: int,
    title: str,
) -> Figures:
    """Update once on each batch of shuffled photos, and return the objective's mean figures."""
    batches = torch.randperm(len(examples.inputs)).split(batch_size)
    totals: dict[str, Tensor] = {}
    with tqdm(batches, desc=title, unit="batch", leave=False) as progress:
        for update, batch in enumerate(progress, 1):
            photos = batch.tolist()
            memory = examples.inputs.encode(model, photos)
            references = torch.from_numpy(examples.references.padded(photos))
            figures = objective(memory, references.to(memory[0].device))
            optimizer.zero_grad()
            figures["loss"].backward()
            optimizer.step()

            totals = {name: totals.get(name, 0) + value.detach() for name, value in figures.items()}
            if update % _UPDATES_BETWEEN_READS == 0 or update == len(batches):
                means = {name: total.item() / update for name, total in totals.items()}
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
