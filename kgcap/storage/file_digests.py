"""Digests of files, remembered so that each file is read once until it changes."""

import hashlib
import os
import time
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from kgcap.runtime.prefetch import prefetch
from kgcap.storage.digests import digest

# On some file systems, a second change within this time would leave a file's times the same.
_SETTLING_NANOSECONDS = 2 * 10**9
_FILES_AT_ONCE = 8


class FileDigests:
    """`memory` has a line for each file: its SHA-256, and what its status was then."""

    def __init__(self, memory: Path) -> None:
        self._memory = memory
        lines = memory.read_text("ascii").splitlines() if memory.exists() else []
        self._known = {line[65:]: line[:64] for line in lines}

    def of(self, path: Path) -> str | None:
        """Of a file, or of all files in a folder that are not hidden."""
        if path.is_dir():
            return digest({inner.name: self.of(inner) for inner in path.glob("[!.]*")})
        return self.of_files([path])[0]

    def of_files(self, files: Sequence[Path]) -> list[str | None]:
        """None for a file that is missing or cannot be read."""
        statuses = list(map(_status, files))
        pairs = zip(statuses, files, strict=True)
        new = {status: file for status, file in pairs if status and status not in self._known}
        found = self._read(new) if new else {}
        return [status and self._known.get(status, found.get(status)) for status in statuses]

    def _read(self, files: dict[str, Path]) -> dict[str, str | None]:
        found, settled = {}, time.time_ns() - _SETTLING_NANOSECONDS
        read = prefetch(_sha256, files.values(), _FILES_AT_ONCE)
        shown = tqdm(read, "reading", len(files), leave=False, unit="file", delay=1)
        self._memory.parent.mkdir(parents=True, exist_ok=True)
        with self._memory.open("a", 1, "ascii") as memory:
            memory.write("\n")  # In case a full disk cut the last line short.
            for status, sha256 in zip(files, shown, strict=True):
                found[status] = sha256
                if sha256 and int(status.partition(" ")[0]) < settled:
                    self._known[status] = sha256
                    memory.write(f"{sha256} {status}\n")
        return found


def _status(file: Path) -> str | None:
    """It stays the same when a folder above the file is renamed. No program can set ctime back."""
    try:
        stat = os.stat(file)  # noqa: PTH116 (twice as fast, and there is one call a photo)
    except (OSError, ValueError):
        return None
    return f"{stat.st_ctime_ns} {stat.st_mtime_ns} {stat.st_size} {stat.st_ino} {file.name!a}"


def _sha256(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
