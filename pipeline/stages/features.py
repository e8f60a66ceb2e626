"""Extract or import the photos' regions, to one HDF5 file a split."""

from collections.abc import Sequence
from typing import Any

from kgcap.errors import KgcapError
from kgcap.features.importing import Importer
from kgcap.features.store import RegionFile, write_regions
from kgcap.runtime import ranks
from kgcap.runtime.devices import pick_device, uses_bfloat16
from kgcap.storage.files import link_or_copy, read_json, read_lines

from ..config import paths
from ..config.params import Features, Params
from .shared.extracting import Extraction


def run(params: Params, splits: Sequence[str]) -> None:
    if params.features.imported.files:
        for split in splits:
            _import(params, split)
        return
    extraction = Extraction(params, _stored_settings(params.features), splits)
    for split in splits:
        whole = extraction.run(split)
        if ranks.rank() == 0:
            link_or_copy(whole, paths.features(split))


def _stored_settings(settings: Features) -> dict[str, Any]:
    # detectron2's trained weights have not been tried in bfloat16, so it must be asked for.
    is_untried = settings.precision == "auto" and settings.backend == "detectron2"
    bfloat16 = uses_bfloat16(settings.precision, pick_device()) and not is_untried
    unstored = {"batch_size"} if settings.imported.files else {"batch_size", "imported"}
    if settings.resize != "own" or (settings.backend == "vlm" and not settings.detector):
        unstored.add("resize")  # So that they match those of files from before 0.4.0.
    stored = settings.model_dump(mode="json", exclude=unstored)
    return stored | {"precision": "bfloat16" if bfloat16 else "float32"}


def _import(params: Params, split: str) -> None:
    settings, names = _stored_settings(params.features), list(read_json(paths.photos(split)))
    imported, regions = params.features.imported, params.features.regions
    files = [paths.located(file) for file in imported.files]
    importer = Importer(files, paths.located(params.data.images), names)
    if importer.has_classes != bool(imported.classes):
        raise KgcapError(
            f"{imported.files[0]} has classes. Give their names as features.imported.classes: "
            "for Visual Genome's, bottom-up-attention's objects_vocab.txt."
            if importer.has_classes
            else f"{imported.files[0]} has no classes. Set features.imported.classes to null."
        )
    if imported.classes:
        classes = [name for _, name in read_lines(paths.located(imported.classes))]
        batches = importer.batches(regions, len(classes))
    else:
        extraction = Extraction(params, settings | {"encoder": None}, [split])
        detected, settings["weights"] = extraction.run(split), extraction.weights
        if ranks.rank() == 0:
            with RegionFile(detected) as file:
                classes, batches = file.class_names, importer.with_objects(*file.detections())
    if ranks.rank() == 0:
        write_regions(paths.features(split), names, classes, settings, batches)
