"""The HDF5 file that holds one split's regions."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
import torch
from torch import Tensor

from kgcap.errors import KgcapError, MixedRuns
from kgcap.storage.files import check_format, replacing
from kgcap.vision.regions import Regions
from kgcap.vision.stored_settings import current_settings
from kgcap.vision.weights import describe, recorded_weights

FORMAT_VERSION = 1
_TYPES = {
    "features": torch.float16,
    "boxes": torch.float32,
    "classes": torch.int32,
    "scores": torch.float32,
}


class RegionWriter:
    """Fills a file's rows in any order.

    Only the first write changes the file's structure, so a kill cannot harm what was written.
    """

    def __init__(self, file: h5py.File) -> None:
        self._file = file
        self._names = file["names"].asstr()[:]

    @staticmethod
    def start(
        path: Path, names: Sequence[str], class_names: Sequence[str], settings: Mapping[str, Any]
    ) -> None:
        """Make the file for the named photos, with the settings that will make their regions."""
        with h5py.File(path, "w") as file:
            file.attrs["format_version"] = FORMAT_VERSION
            file.attrs["settings"] = json.dumps(settings)
            for key, texts in (("names", names), ("class_names", class_names)):
                file.create_dataset(key, data=texts, dtype=h5py.string_dtype(), track_times=False)

    def write(self, rows: Sequence[int], batch: Regions) -> None:
        """The rows must be in rising order."""
        for key, dtype in _TYPES.items():
            values = getattr(batch, key).to("cpu", dtype)
            if not (is_finite := values.isfinite().flatten(1).all(1)).all():
                raise KgcapError(
                    f"The {key} of {self._names[rows[is_finite.byte().argmin()]]} are NaN or too "
                    "large to store. Check the detector and the encoder, or the imported file."
                )
            shape, array = (len(self._names), *values.shape[1:]), values.numpy()
            dataset = self._file.require_dataset(key, shape, array.dtype, track_times=False)
            is_unbroken = rows[-1] - rows[0] == len(rows) - 1  # HDF5 writes a slice far faster.
            dataset[slice(rows[0], rows[-1] + 1) if is_unbroken else rows] = array
        self._file.flush()


def write_regions(
    path: Path,
    names: Sequence[str],
    class_names: Sequence[str],
    settings: Mapping[str, Any],
    batches: Iterable[Regions],
) -> None:
    """Store the regions of all the named photos, or else nothing."""
    with replacing(path) as draft:
        RegionWriter.start(draft, names, class_names, settings)
        with h5py.File(draft, "r+") as file:
            writer, start = RegionWriter(file), 0
            for batch in batches:
                writer.write(range(start, start := start + len(batch.boxes)), batch)


def read_settings(path: Path) -> dict[str, Any]:
    """Of any features file, even one that has no rows yet, or is being filled."""
    with h5py.File(path, locking=False) as file:
        return current_settings(json.loads(file.attrs["settings"]))


class RegionFile:
    """Reads features as they are asked for, so the file need not fit in memory."""

    def __init__(self, path: Path) -> None:
        self.path, self._file = path, h5py.File(path)
        check_format(path, "features file", self._file.attrs.get("format_version"), FORMAT_VERSION)
        self._features = self._file["features"]
        self.names: list[str] = self._file["names"].asstr()[:].tolist()
        self.class_names: list[str] = self._file["class_names"].asstr()[:].tolist()
        self.settings = current_settings(json.loads(self._file.attrs["settings"]))
        self.shape: tuple[int, int, int] = self._features.shape
        """Of the features: photos, regions and width."""

    def check_settings(self, wanted: Mapping[str, Any]) -> None:
        """Precision may differ: it follows the machine, and changes only the rounding."""
        for key in sorted({*wanted, *self.settings} - {"precision", "weights"}):
            if (own := self.settings.get(key)) != wanted.get(key):
                raise MixedRuns(
                    f"{self.path} was made with features.{key} {own}, and the model's training "
                    f"features with {wanted.get(key)}"
                )
        self.check_weights(wanted)

    def check_weights(self, wanted: Mapping[str, Any]) -> None:
        """Digests must agree where both sides have one. Revisions need not."""
        ours, theirs = recorded_weights(self.settings), recorded_weights(wanted)
        for role in sorted(ours.keys() & theirs.keys()):
            if ours[role]["digest"] != theirs[role]["digest"]:
                raise KgcapError(
                    f"{self.path} was made with another {role} ({self.settings[role]}, "
                    f"{describe(ours[role])}) than the training features ({wanted[role]}, "
                    f"{describe(theirs[role])}). Make all splits with the same one: "
                    "`dvc repro --force --single-item features`, then `dvc repro`."
                )

    def features(self, photos: Iterable[int]) -> Tensor:
        """float16 [photos, regions, width]"""
        return torch.from_numpy(np.stack([self._features[photo] for photo in photos]))

    def regions(self, photos: Sequence[int]) -> Regions:
        stored = {key: self._file[key] for key in _TYPES}
        parts = {key: np.stack([rows[photo] for photo in photos]) for key, rows in stored.items()}
        return Regions(**{key: torch.from_numpy(part) for key, part in parts.items()})

    def detections(self) -> tuple[np.ndarray, np.ndarray]:
        """Every photo's classes and scores, each [photos, regions]."""
        return self._file["classes"][:], self._file["scores"][:]

    def __reduce__(self) -> tuple[type[Self], tuple[Path]]:
        """An HDF5 handle cannot be sent to another process, so that one opens its own."""
        return type(self), (self.path,)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._file.close()
