"""Opening a split's stage outputs as a model's inputs, once they are known to belong together."""

from collections.abc import Iterator
from contextlib import contextmanager

from kgcap.errors import MixedRuns, some
from kgcap.features.store import RegionFile
from kgcap.knowledge.prior import WordPrior
from kgcap.models.batches import PhotoInputs
from kgcap.models.folder import TrainedModel
from kgcap.runtime.devices import pick_device
from kgcap.storage.files import read_json

from ...config import paths


@contextmanager
def open_inputs(split: str, model: TrainedModel) -> Iterator[PhotoInputs]:
    with RegionFile(paths.features(split)) as regions:
        regions.check_settings(model.features)
        objects = read_json(paths.objects(split))
        if list(objects) != regions.names:
            raise MixedRuns(f"{regions.path} and {paths.objects(split)} are of different photos")
        if other := sorted(set(regions.class_names) ^ model.knowledge.words.keys()):
            raise MixedRuns(f"Only one of {regions.path} and the knowledge has {some(other, 5)}")
        prior = WordPrior(model.knowledge, model.vocabulary)
        yield PhotoInputs(regions, objects, prior, pick_device())
