"""Opening a split's stage outputs as a model's inputs."""

from collections.abc import Iterator
from contextlib import contextmanager

from kgcap.devices import pick_device
from kgcap.files import read_json
from kgcap.knowledge.prior import Knowledge, WordPrior
from kgcap.models.inputs import PhotoInputs
from kgcap.text.vocabulary import Vocabulary
from kgcap.vision.store import RegionFile

from . import paths


@contextmanager
def open_inputs(split: str, knowledge: Knowledge, vocabulary: Vocabulary) -> Iterator[PhotoInputs]:
    with RegionFile(paths.features(split)) as regions:
        objects = read_json(paths.objects(split))
        yield PhotoInputs(regions, objects, WordPrior(knowledge, vocabulary), pick_device())
