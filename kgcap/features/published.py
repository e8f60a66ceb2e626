"""Published region features: bottom-up attention's and LXMERT's TSV, Meshed-Memory's HDF5."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import pybase64

from kgcap.errors import KgcapError


class Record(NamedTuple):
    """One photo's regions."""

    features: np.ndarray
    boxes: np.ndarray | None
    """Left, top, right and bottom, in pixels."""
    size: tuple[int, int] | None
    """The photo's width and height."""
    classes: np.ndarray | None = None
    """From 0, with none for the background."""
    scores: np.ndarray | None = None


class Entry(NamedTuple):
    key: str
    """What the file calls the photo."""
    place: str
    read: Callable[[], Record]
    """Raises ValueError if the record is malformed."""


def list_entries(path: Path) -> Iterator[Entry]:
    return _hdf5_entries(path) if path.suffix.lower() in (".h5", ".hdf5") else _tsv_entries(path)


def _tsv_entries(path: Path) -> Iterator[Entry]:
    """Only each line's place is kept: COCO's files are 45 GB."""
    with path.open("rb", buffering=2**22) as file:
        offset = 0
        for number, line in enumerate(file, 1):
            if key := line[:1000].partition(b"\t")[0].strip().decode("utf-8-sig", "replace"):
                read = partial(_read_line, path, offset, len(line))
                yield Entry(key, f"{path}, line {number}", read)
            offset += len(line)


def _read_line(path: Path, offset: int, length: int) -> Record:
    with path.open("rb") as file:
        file.seek(offset)
        cells = file.read(length).strip().split(b"\t")
    classes = scores = None
    if len(cells) == 6:
        _, width, height, count, boxes, features = cells
    elif len(cells) == 10:  # LXMERT's has the height first.
        _, height, width, ids, confidences, _, _, count, boxes, features = cells
        classes, scores = _decoded(ids, "<i8"), _decoded(confidences, "<f4")
    else:
        raise ValueError(f"it has {len(cells)} columns, not bottom-up's 6 or LXMERT's 10")
    arrays = (_decoded(cell, "<f4").reshape(int(count), -1) for cell in (features, boxes))
    return Record(next(arrays), next(arrays), (int(width), int(height)), classes, scores)


def _decoded(cell: bytes, dtype: str) -> np.ndarray:
    # Run under Python 3, the makers' scripts write b'...' around each cell.
    text = cell[2:-1] if cell.startswith(b"b'") else cell
    return np.frombuffer(pybase64.b64decode(text, validate=True), dtype)


def _hdf5_entries(path: Path) -> Iterator[Entry]:
    try:
        with h5py.File(path) as file:
            names = list(file)
    except OSError as error:
        raise KgcapError(
            f"{path} is not a complete HDF5 file ({error}). Download it again."
        ) from error
    for name in names:
        if (key := name.removesuffix("_features")) != name:
            yield Entry(key, f"{path}, {name}", partial(_read_datasets, path, key))


def _read_datasets(path: Path, key: str) -> Record:
    with h5py.File(path) as file:
        features, boxes, probabilities = (
            file[name][()] if (name := f"{key}_{part}") in file else None
            for part in ("features", "boxes", "cls_prob")
        )
    if probabilities is None:
        return Record(np.asarray(features), boxes, None)
    objects = probabilities[:, 1:]  # The first is the background.
    return Record(np.asarray(features), boxes, None, objects.argmax(1), objects.max(1))
