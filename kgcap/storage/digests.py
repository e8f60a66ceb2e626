"""Short digests, which tell whether two things are the same without keeping either."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

LENGTH = 16
_SAMPLE_BYTES = 2**20


def digest(value: Any) -> str:
    """Of anything that JSON can hold."""
    return bytes_digest(json.dumps(value, sort_keys=True).encode())


def bytes_digest(content: Any) -> str:
    return hashlib.sha256(content).hexdigest()[:LENGTH]


def arrays_digest(arrays: Mapping[str, Any]) -> str:
    return digest({name: bytes_digest(array.tobytes()) for name, array in arrays.items()})


def path_digest(path: Path) -> str:
    """Of a file, or of all in a folder that is not hidden."""
    if path.is_dir():
        return digest({inner.name: path_digest(inner) for inner in path.glob("[!.]*")})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:LENGTH]


def sample_digest(path: Path) -> str:
    """Of a file's size and its two ends, which is quick however large the file is."""
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(_SAMPLE_BYTES)
        file.seek(max(len(start), size - _SAMPLE_BYTES))
        return f"{size}-{bytes_digest(start + file.read())}"
