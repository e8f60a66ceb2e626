"""Extracting only the photos that no earlier run, whole or stopped, did in the same way."""

import logging
from collections.abc import Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from kgcap.errors import KgcapError
from kgcap.features.journal import JournalledFile
from kgcap.features.probing import gives_same_regions
from kgcap.features.store import read_settings
from kgcap.features.values import deciding_settings, values_key
from kgcap.runtime import ranks
from kgcap.runtime.devices import pick_device
from kgcap.runtime.model_names import without_revision
from kgcap.storage.digests import digest
from kgcap.storage.files import read_json
from kgcap.vision.extraction import Extractor, extract_regions
from kgcap.vision.regions import Regions
from kgcap.vision.squares import load_batches
from kgcap.vision.stored_settings import Settings
from kgcap.vision.weights import (
    ROLES,
    Weights,
    describe,
    revision_to_keep,
    with_hub_model,
)

from ...config import paths
from ...config.params import Params
from ...runner.resume import forget_older
from .saved_features import saved_files, saved_name

log = logging.getLogger(__name__)


class Extraction:
    def __init__(self, params: Params, settings: Settings, splits: Sequence[str]) -> None:
        self._params = params
        kept = ranks.from_first(partial(_revisions_to_keep, settings, splits))
        self._extractor = Extractor.from_settings(
            {**settings, "weights": kept}, pick_device(), paths.located
        )
        self.weights = self._extractor.weights
        if any(other != self.weights for other in ranks.from_all(self.weights)):
            raise KgcapError("The detector or the encoder changed while it was loading. Run again.")
        for role, weights in self.weights.items():
            log.info("The %s is %s: %s", role, settings[role], describe(weights))
        self._settings = {**settings, "weights": self.weights}
        self._key = values_key(self._settings)

    def run(self, split: str) -> Path:
        """The saved file, which is whole once the first rank returns."""
        photos = read_json(paths.photos(split))
        contents = [list(photos.items()), self._settings, self._extractor.class_names]
        name = saved_name(split, self._key, digest(contents))
        file = JournalledFile(paths.SAVED_FEATURES / name, photos)
        folder = paths.located(self._params.data.images)
        sources = [folder / photo for photo in photos]
        digests = dict(zip(sources, photos.values(), strict=True))

        def probe(rows: Sequence[int]) -> Regions:
            # In one full batch: in bfloat16, a photo alone is rounded differently.
            size = max(len(rows), self._params.features.batch_size)
            batch = [sources[row] for row in islice(cycle(rows), size)]
            (pixels,) = load_batches([batch], self._extractor.squares, digests)
            return Regions(
                *(part[: len(rows)] for part in self._as_stored(self._extractor(pixels)))
            )

        def reuse() -> list[int]:
            file.open(self._extractor.class_names, self._settings)
            file.borrow(saved_files(self._key))
            for lender in self._unrecorded_lenders():
                if not (rows := file.rows_in(lender)):
                    continue
                if gives_same_regions(lender, rows, probe):
                    file.borrow([lender])
                else:
                    log.info("%s is not reused: its photos now give other regions", lender)
            forget_older(file.path, saved_name(split))
            return file.missing_rows()

        rows = ranks.from_first(reuse)
        log.info("%s: extracting %d of %d photos", split, len(rows), len(photos))
        missing, batch_size = [sources[row] for row in rows], self._params.features.batch_size
        batches = extract_regions(missing, self._extractor, batch_size, digests)
        if ranks.rank():
            list(batches)  # They go to the first rank.
        else:
            file.fill(rows, map(self._as_stored, batches))
        return file.path

    def _as_stored(self, batch: Regions) -> Regions:
        if self._params.features.imported.files:  # Only the objects are wanted.
            return batch._replace(features=batch.features[..., :1])
        return batch

    def _unrecorded_lenders(self) -> list[Path]:
        """The files that 0.2.0 saved with these settings, but with weights that it did not note."""

        def essence(settings: Settings) -> object:
            return deciding_settings(settings), [without_revision(settings[r] or "") for r in ROLES]

        return [
            file
            for file, settings in _settings_of(saved_files()).items()
            if "weights" not in settings and essence(settings) == essence(self._settings)
        ]


def _revisions_to_keep(settings: Settings, splits: Sequence[str]) -> dict[str, Weights]:
    """So that an update on the hub never gives one split other weights than the rest."""
    others_first = sorted(paths.SPLITS, key=lambda split: split in splits)
    outputs = _settings_of([paths.features(split) for split in others_first]).values()
    saved, kept = _settings_of(saved_files()).values(), {}
    for role in ROLES:
        if name := settings[role]:
            earlier = with_hub_model(role, name, outputs) or saved
            if weights := revision_to_keep(role, name, earlier):
                kept[role] = weights
    return kept


def _settings_of(files: Sequence[Path]) -> dict[Path, Settings]:
    found: dict[Path, Settings] = {}
    for file in filter(Path.exists, files):
        try:
            found[file] = read_settings(file)
        except (OSError, KeyError) as error:  # A run was killed as it started the file.
            log.warning("%s cannot be read, so it is not used (%s)", file, error)
    return found
