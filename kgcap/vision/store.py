"""The HDF5 file that holds one split's regions."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
import torch
from torch import Tensor

from kgcap.errors import KgcapError
from kgcap.files import check_format, replacing
from kgcap.vision.regions import Regions

FORMAT_VERSION = 1
_TYPES = {
    "features": torch.float16,
    "boxes": torch.float32,
    "classes": torch.int32,
    "scores": torch.float32,
}


def write_regions(
    path: Path,
    names: Sequence[str],
    class_names: Sequence[str],
    settings: dict[str, Any],
    batches: Iterable[Regions],
) -> None:
    """Store the regions of the named photos, with the settings that made them."""
    with replacing(path) as draft, h5py.File(draft, "w") as file:
        file.attrs["format_version"] = FORMAT_VERSION
        file.attrs["settings"] = json.dumps(settings)
        for key, texts in (("names", names), ("class_names", class_names)):
            file.create_dataset(key, data=texts, dtype=h5py.string_dtype(), track_times=False)
        start = 0
        for batch in batches:
            for key, dtype in _TYPES.items():
                values = getattr(batch, key).to("cpu", dtype).numpy()
                if (broken := np.argwhere(~np.isfinite(values))).size:
                    raise KgcapError(
                        f"The {key} of {names[start + broken[0, 0]]} are NaN or too large to "
                        "store. Check the weights of the detector and the encoder."
                    )
                shape = (len(names), *values.shape[1:])
                dataset = file.require_dataset(key, shape, values.dtype, track_times=False)
                dataset[start : start + len(values)] = values
            start += len(batch.boxes)


class RegionFile:
    """Reads features as they are asked for, so the file need not fit in memory."""

    def __init__(self, path: Path) -> None:
        self._file = h5py.File(path)
        check_format(path, "features file", self._file.attrs.get("format_version"), FORMAT_VERSION)
        self._features = self._file["features"]
        self.names: list[str] = self._file["names"].asstr()[:].tolist()
        self.class_names: list[str] = self._file["class_names"].asstr()[:].tolist()
        self.settings: dict[str, Any] = json.loads(self._file.attrs["settings"])
        self.shape: tuple[int, int, int] = self._features.shape
        """Of the features: photos, regions and width."""

    def features(self, photos: Iterable[int]) -> Tensor:
        """float16 [photos, regions, width]"""
        return torch.from_numpy(np.stack([self._features[photo] for photo in photos]))

    def regions(self, photo: int) -> Regions:
        """As a batch of one."""
        return Regions(**{key: torch.from_numpy(self._file[key][photo][None]) for key in _TYPES})

    def detections(self) -> tuple[np.ndarray, np.ndarray]:
        """Every photo's classes and scores, each [photos, regions]."""
        return self._file["classes"][:], self._file["scores"][:]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._file.close()
