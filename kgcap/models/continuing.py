"""Starting a model from an earlier one's weights."""

from dataclasses import asdict

import torch

from kgcap.errors import KgcapError, some
from kgcap.features.values import deciding_settings
from kgcap.models.folder import TrainedModel
from kgcap.vision.weights import recorded_weights

_FREE_TO_CHANGE = ("max_length", "dropout", "precision")


@torch.no_grad()
def take_weights(model: TrainedModel, earlier: TrainedModel, source: str) -> None:
    """The earlier model's words come first in the vocabulary. New words keep their fresh rows."""
    ours, theirs = _essentials(model), _essentials(earlier)
    if other := [f"{key} {value}" for key, value in theirs.items() if ours.get(key) != value]:
        raise KgcapError(
            f"{source} was trained with {some(other)}, and this project differs. Use those "
            "settings, as `kgcap init --from` does, or set model.start_from to null."
        )
    weights = earlier.network.trainable_state()
    for name, own in model.network.trainable_state().items():
        rows = slice(min(len(own), len(weights[name]))) if own.ndim else ...
        own[rows] = weights[name][rows]


def _essentials(model: TrainedModel) -> dict[str, object]:
    digests = {
        role: weights["digest"] for role, weights in recorded_weights(model.features).items()
    }
    settings = {
        "architecture": model.architecture,
        **asdict(model.network.config),
        **deciding_settings(model.features),
        "the encoder's digest": digests.get("encoder") or digests.get("detector"),
    }
    return {key: value for key, value in settings.items() if key not in _FREE_TO_CHANGE}
