"""Loading the models that this project's stages trained."""

from pathlib import Path

import torch

from kgcap.errors import MixedRuns
from kgcap.models.architectures import custom_class
from kgcap.models.folder import TrainedModel, read_description

from ...config import paths
from ...config.params import Params


def load_model(folder: Path, device: torch.device, params: Params) -> TrainedModel:
    """Only the code that params.yaml names is trusted, since a model may come from a remote."""
    stored, wanted = read_description(folder)["network"]["architecture"], params.model.architecture
    if custom_class(stored) and stored != wanted:
        raise MixedRuns(f"{folder} is a {stored}, and model.architecture is {wanted}")
    return TrainedModel.load(folder, device, trust_code=True, locate=paths.located)
