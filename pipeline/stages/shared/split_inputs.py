"""Opening a split's stage outputs as a model's inputs, once they are known to belong together."""

from collections.abc import Iterator
from contextlib import contextmanager

from kgcap.errors import MixedRuns, some
from kgcap.features.store import RegionFile
from kgcap.models.batches import BatchBuilder
from kgcap.models.folder import TrainedModel
from kgcap.models.split_reader import SplitReader
from kgcap.runtime.devices import pick_device
from kgcap.storage.files import read_json

from ...config import paths


@contextmanager
def open_inputs(split: str, model: TrainedModel) -> Iterator[SplitReader]:
    with RegionFile(paths.features(split)) as regions:
        regions.check_settings(model.features)
        objects = read_json(paths.objects(split))
        if list(objects) != regions.names:
            raise MixedRuns(f"{regions.path} and {paths.objects(split)} are of different photos")
        if other := sorted(set(regions.class_names) ^ model.knowledge.words.keys()):
            raise MixedRuns(f"Only one of {regions.path} and the knowledge has {some(other, 5)}")
        build = BatchBuilder(model.knowledge, model.network.tokenizer)
        yield SplitReader(regions, objects, build, pick_device())
