"""All that a stopped training run needs to go on as if it had not stopped."""

import io
import logging
import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from kgcap.errors import KgcapError
from kgcap.runtime import ranks
from kgcap.storage.files import replacing
from kgcap.training.updates import Updater

Figures = dict[str, float]

log = logging.getLogger(__name__)


@dataclass
class Progress:
    """The learning rate, the order of the photos and the early stop all follow from this."""

    history: list[Figures] = field(default_factory=list)
    """Of each finished epoch."""
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    average: dict[str, Tensor] = field(default_factory=dict)
    """Of the weights, if one is kept."""
    updates: int = 0
    """Of the epoch that is under way."""
    totals: dict[str, Tensor] = field(default_factory=dict)
    """Of those updates' figures, on this rank."""


def save_checkpoint(path: Path, updater: Updater, progress: Progress) -> None:
    """Every rank calls it, and the first writes."""
    own = {"totals": {name: total.cpu() for name, total in progress.totals.items()}}
    state = {
        "progress": vars(progress) | {"totals": {}},
        "updater": updater.state_dict(),
        "ranks": ranks.from_all(own | _random_state(updater.device)),
    }
    if ranks.rank() == 0:
        torch.save(state, content := io.BytesIO())  # On a full disk, its own error says nothing.
        with replacing(path) as draft:
            draft.write_bytes(content.getbuffer())


def load_checkpoint(path: Path, updater: Updater) -> Progress:
    """Put the updater and the random state back, on whatever device this run has."""
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, EOFError, pickle.UnpicklingError, OSError) as error:
        raise KgcapError(f"{path} is damaged. Delete it, and training restarts.") from error
    updater.load_state_dict(state["updater"])
    own, device = state["ranks"][ranks.rank()], updater.device
    torch.set_rng_state(own["cpu"])
    if device.type == "cuda" and "cuda" in own:
        torch.cuda.set_rng_state(own["cuda"], device)
    totals = {name: total.to(device) for name, total in own["totals"].items()}
    average = {name: mean.to(device) for name, mean in state["progress"]["average"].items()}
    progress = Progress(**state["progress"] | {"totals": totals, "average": average})
    log.info("Resuming after %d epochs and %d updates", len(progress.history), progress.updates)
    return progress


def _random_state(device: torch.device) -> dict[str, Any]:
    on_gpu = {"cuda": torch.cuda.get_rng_state(device)} if device.type == "cuda" else {}
    return {"cpu": torch.get_rng_state(), **on_gpu}
