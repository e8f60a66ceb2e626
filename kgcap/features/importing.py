"""Finding a split's photos in published features files, and bringing their regions to one shape."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import torch
from PIL import Image

from kgcap.errors import KgcapError, some
from kgcap.features.published import Entry, Record, list_entries
from kgcap.runtime.progress import progress_bar
from kgcap.vision.regions import Regions

log = logging.getLogger(__name__)
_COCO_NUMBER = re.compile(r"(?:COCO_[a-z]+\d{4}_)?0*(\d+)")
_PHOTOS_AT_ONCE = 32


class Importer:
    def __init__(self, files: Sequence[Path], folder: Path, names: Sequence[str]) -> None:
        self._photos = [folder / name for name in names]
        self._entries = _entries_of(names, files)
        first = _read(self._entries[0])
        self._width, self.has_classes = first.features.shape[-1], first.classes is not None

    def batches(self, regions: int, classes: int) -> Iterator[Regions]:
        """Each photo's best `regions`, then zeros. Scores are 0 if the files have no classes."""
        cut = 0
        with progress_bar("importing", len(self._photos), "photo") as progress:
            for start in range(0, len(self._photos), _PHOTOS_AT_ONCE):
                rows, batch = range(len(self._photos))[start:][:_PHOTOS_AT_ONCE], []
                for row in rows:
                    parts = self._regions_of(row, classes)
                    cut += len(parts[0]) > regions
                    batch.append([_padded(part[:regions], regions) for part in parts])
                yield Regions(*(torch.from_numpy(np.stack(p)) for p in zip(*batch, strict=True)))
                progress.update(len(rows))
        if cut:
            log.info("%d photos have more than the %d regions that are kept", cut, regions)

    def with_objects(self, classes: np.ndarray, scores: np.ndarray) -> Iterator[Regions]:
        """The same, with another detector's classes and scores, each [photos, regions]."""
        found = (torch.from_numpy(part).split(_PHOTOS_AT_ONCE) for part in (classes, scores))
        for batch, *objects in zip(self.batches(classes.shape[1], 0), *found, strict=True):
            yield Regions(batch.features, batch.boxes, *objects)

    def _regions_of(self, row: int, known_classes: int) -> list[np.ndarray]:
        entry, photo = self._entries[row], self._photos[row]
        record = _read(entry)
        if fault := self._fault(record, known_classes):
            raise KgcapError(f"{entry.place}, the record of {photo}, {fault}. Fix or replace it.")
        count = len(record.features)
        boxes = np.tile([0.0, 0.0, 1.0, 1.0], (count, 1))  # Only explanations use them.
        if record.boxes is not None:
            boxes = (record.boxes / np.tile(record.size or _size_of(photo), 2)).clip(0, 1)
        classes = np.zeros(count, int) if record.classes is None else record.classes
        scores = np.zeros(count) if record.scores is None else record.scores
        order = np.argsort(-scores, kind="stable")
        return [part[order] for part in (record.features, boxes, classes, scores)]

    def _fault(self, record: Record, known_classes: int) -> str | None:
        features, boxes, _, classes, scores = record
        if features.shape[1:] != (self._width,):
            return f"has features of shape {features.shape}, where the first are {self._width} wide"
        if not all(
            np.isfinite(part).all() for part in (features, boxes, scores) if part is not None
        ):
            return "holds NaN or infinity"
        if not features.any():
            return "has no features but zeros"
        if any(len(part) != len(features) for part in (boxes, classes, scores) if part is not None):
            return "has more or fewer boxes or classes than features"
        if boxes is not None and boxes.shape[1:] != (4,):
            return "has boxes that are not four numbers"
        if (classes is not None) != self.has_classes:
            return "is unlike the first in having classes or none"
        if classes is not None and not 0 <= classes.min() <= classes.max() < known_classes:
            return f"has a class that is not among the {known_classes} named"
        return None


def _entries_of(names: Sequence[str], files: Sequence[Path]) -> list[Entry]:
    # Of a photo that stands twice, as in train and trainval files, the last is taken.
    entries = {_key(entry.key): entry for file in files for entry in list_entries(file)}
    owners = defaultdict(list)
    for name in names:
        path = PurePosixPath(name)
        keys = map(_key, (name, path.name, path.stem))
        owners[next((key for key in keys if key in entries), None)].append(name)
    if absent := owners.pop(None, None):
        raise KgcapError(
            f"{some(files)} have no features for {len(absent)} of {len(names)} photos: "
            f"{some(absent, 50)}. Add the file that does, or take those photos out."
        )
    found = [(entries[key], sharing) for key, sharing in owners.items() if key is not None]
    for entry, sharing in found:
        if len(sharing) > 1:
            raise KgcapError(f"{entry.place} could belong to {some(sharing)}. Rename those photos.")
    return [entry for entry, _ in found]


def _key(name: str) -> str:
    """COCO_val2014_000000000042, 000000000042 and 42 are one photo."""
    return number[1] if (number := _COCO_NUMBER.fullmatch(name)) else name


def _read(entry: Entry) -> Record:
    try:
        return entry.read()
    except (ValueError, IndexError) as error:
        raise KgcapError(
            f"{entry.place} is malformed ({error}). Download the file again."
        ) from error


def _size_of(photo: Path) -> tuple[int, int]:
    with Image.open(photo) as image:
        return image.size


def _padded(values: np.ndarray, length: int) -> np.ndarray:
    padded = np.zeros((length, *values.shape[1:]), values.dtype)
    padded[: len(values)] = values
    return padded
