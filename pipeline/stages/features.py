"""Extract or import the photos' regions, to one HDF5 file a split."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kgcap import ranks
from kgcap.devices import pick_device, uses_bfloat16
from kgcap.digests import digest
from kgcap.errors import KgcapError
from kgcap.files import link_or_copy, read_json, read_lines
from kgcap.vision.extraction import Extractor, extract_regions
from kgcap.vision.importing import Importer
from kgcap.vision.journal import JournalledFile
from kgcap.vision.store import RegionFile, write_regions

from .. import paths
from ..params import Features, Params
from ..saved import forget_older, stage_identity

log = logging.getLogger(__name__)


def run(params: Params, splits: Sequence[str]) -> None:
    if params.features.imported.files:
        for split in splits:
            _import(params, split)
        return
    extraction = _Extraction(params, _stored_settings(params.features))
    for split in splits:
        whole = extraction.run(split)
        if ranks.rank() == 0:
            link_or_copy(whole, paths.features(split))


def _stored_settings(settings: Features) -> dict[str, Any]:
    # detectron2's trained weights have not been tried in bfloat16, so it must be asked for.
    is_untried = settings.precision == "auto" and settings.backend == "detectron2"
    bfloat16 = uses_bfloat16(settings.precision, pick_device()) and not is_untried
    unstored = {"batch_size"} if settings.imported.files else {"batch_size", "imported"}
    stored = settings.model_dump(mode="json", exclude=unstored)
    return stored | {"precision": "bfloat16" if bfloat16 else "float32"}


class _Extraction:
    """Extracts only the photos that no earlier run, whole or stopped, did in the same way."""

    def __init__(self, params: Params, settings: dict[str, Any]) -> None:
        self._params, self._settings = params, settings
        self._extractor = Extractor.from_settings(settings, pick_device())
        stage = stage_identity("features", params)
        networks = (self._extractor.weights_digest(), self._extractor.detector.class_names)
        self._identity = digest([stage, settings, networks])

    def run(self, split: str) -> Path:
        photos = read_json(paths.photos(split))
        name = f"{split}-{self._identity}-{digest(list(photos.items()))}.h5"
        file = JournalledFile(paths.SAVED_FEATURES / name, photos)
        rows, names = ranks.from_first(lambda: self._reuse(file, split)), list(photos)
        log.info("%s: extracting %d of %d photos", split, len(rows), len(photos))
        missing = [self._params.data.images / names[row] for row in rows]
        batches = extract_regions(missing, self._extractor, self._params.features.batch_size)
        if ranks.rank():
            list(batches)  # They go to the first rank.
        elif self._params.features.imported.files:  # Only the objects are wanted.
            file.fill(rows, (batch._replace(features=batch.features[..., :1]) for batch in batches))
        else:
            file.fill(rows, batches)
        return file.path

    def _reuse(self, file: JournalledFile, split: str) -> list[int]:
        file.open(self._extractor.detector.class_names, self._settings)
        file.borrow(sorted(paths.SAVED_FEATURES.glob(f"*-{self._identity}-*.h5")))
        forget_older(file.path, f"{split}-*.h5")
        return file.missing_rows()


def _import(params: Params, split: str) -> None:
    settings, names = _stored_settings(params.features), list(read_json(paths.photos(split)))
    imported, regions = params.features.imported, params.features.regions
    importer = Importer(imported.files, params.data.images, names)
    if importer.has_classes != bool(imported.classes):
        raise KgcapError(
            f"{imported.files[0]} has classes. Give their names as features.imported.classes: "
            "for Visual Genome's, bottom-up-attention's objects_vocab.txt."
            if importer.has_classes
            else f"{imported.files[0]} has no classes. Set features.imported.classes to null."
        )
    if imported.classes:
        classes = [name for _, name in read_lines(imported.classes)]
        batches = importer.batches(regions, len(classes))
    else:
        detected = _Extraction(params, settings | {"encoder": None}).run(split)
        if ranks.rank() == 0:
            with RegionFile(detected) as file:
                classes, batches = file.class_names, importer.with_objects(*file.detections())
    if ranks.rank() == 0:
        write_regions(paths.features(split), names, classes, settings, batches)
