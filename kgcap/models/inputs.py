"""What a model is shown of a split's photos."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch

from kgcap.errors import KgcapError
from kgcap.knowledge.prior import WordPrior
from kgcap.models.interface import CaptionModel, Memory
from kgcap.vision.store import RegionFile


class PhotoInputs:
    """Each photo's region features and p_k."""

    def __init__(
        self, regions: RegionFile, objects: Mapping[str, list[str]], prior: WordPrior
    ) -> None:
        if list(objects) != regions.names:
            raise KgcapError(
                "The features and the objects are of different photos. Run `dvc repro`."
            )
        self.regions = regions
        self._objects = list(objects.values())
        self._prior = prior

    def __len__(self) -> int:
        return len(self._objects)

    def encode(self, model: CaptionModel, photos: Sequence[int]) -> Memory:
        device = next(model.parameters()).device
        prior = torch.from_numpy(np.stack([self._prior(self._objects[photo]) for photo in photos]))
        return model.encode(self.regions.features(photos).to(device), prior.to(device))
