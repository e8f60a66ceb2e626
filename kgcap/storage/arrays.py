"""Named arrays in a safetensors file, which holds no code and has the same bytes every time."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from kgcap.errors import KgcapError, MixedRuns
from kgcap.storage.files import check_format, replacing

FORMAT_VERSION = 1
_STAMP = "made from "  # Stamps are arrays, since metadata is written in no fixed order.

Origin = Mapping[str, str]
"""Digests of what a file was made from, each under the word that a message would use for it."""


def write_arrays(
    path: Path, arrays: Mapping[str, np.ndarray], origin: Origin | None = None
) -> None:
    stored = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    for kind, digest in (origin or {}).items():
        stored[_STAMP + kind] = np.frombuffer(digest.encode(), np.uint8)
    with replacing(path) as draft:
        draft.write_bytes(save(stored, {"format_version": str(FORMAT_VERSION)}))


def read_arrays(path: Path, origin: Origin | None = None) -> dict[str, np.ndarray]:
    """Refuses a file that was not made from `origin`."""
    try:
        with safe_open(path, "numpy") as file:
            version = (file.metadata() or {}).get("format_version")
            check_format(path, "arrays file", version and int(version), FORMAT_VERSION)
            stored = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise KgcapError(f"{path} is damaged ({error}). Delete it and run `dvc repro`.") from error
    for kind, digest in (origin or {}).items():
        if bytes(stored.get(_STAMP + kind, b"")) != digest.encode():
            raise MixedRuns(f"{path} was made from another {kind} than the one in use")
    return {name: array for name, array in stored.items() if not name.startswith(_STAMP)}
