"""Named arrays in a safetensors file, which holds no code and has the same bytes every time."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from kgcap.errors import KgcapError
from kgcap.files import check_format, replacing

FORMAT_VERSION = 1


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with replacing(path) as draft:
        draft.write_bytes(save(contiguous, {"format_version": str(FORMAT_VERSION)}))


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        with safe_open(path, "numpy") as file:
            version = (file.metadata() or {}).get("format_version")
            check_format(path, "arrays file", version and int(version), FORMAT_VERSION)
            return {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise KgcapError(f"{path} is damaged ({error}). `dvc repro` restores it.") from error
