"""Features files that are filled a batch at a time, and lend their rows to later ones.

Beside each file is its journal, with a line for each batch that is safely in it.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py

from kgcap.features.store import RegionFile, RegionWriter
from kgcap.vision.regions import Regions

_ROWS_AT_ONCE = 256


class JournalledFile:
    def __init__(self, path: Path, photos: Mapping[str, str]) -> None:
        """`photos` has the digest of each name, in the order of the rows."""
        self.path, self._names, self._digests = path, list(photos), list(photos.values())

    def open(self, class_names: Sequence[str], settings: Mapping[str, Any]) -> None:
        """Start the file, unless it holds something already."""
        if not _finished_rows(self.path):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            _journal(self.path).unlink(missing_ok=True)
            self.path.unlink(missing_ok=True)  # It may be linked to an output.
            RegionWriter.start(self.path, self._names, class_names, settings)

    def missing_rows(self) -> list[int]:
        finished = _finished_rows(self.path)
        return [row for row in range(len(self._names)) if row not in finished]

    def rows_in(self, lender: Path) -> dict[int, int]:
        """For each missing row whose photo the lender has, the lender's row."""
        theirs = {digest: row for row, digest in _finished_rows(lender).items()}
        wanted = ((row, self._digests[row]) for row in self.missing_rows())
        return {row: theirs[digest] for row, digest in wanted if digest in theirs}

    def borrow(self, lenders: Iterable[Path]) -> None:
        """Copy the rows of the same photos from files that were made in the same way."""
        for lender in lenders:
            if rows := list(theirs := self.rows_in(lender)):
                blocks = [rows[n : n + _ROWS_AT_ONCE] for n in range(0, len(rows), _ROWS_AT_ONCE)]
                with RegionFile(lender) as file:
                    sources = ([theirs[row] for row in block] for block in blocks)
                    self.fill(rows, map(file.regions, sources))

    def fill(self, rows: Sequence[int], batches: Iterable[Regions]) -> None:
        if not rows:  # A whole file is linked into DVC's cache, and is never opened for writing.
            return
        with h5py.File(self.path, "r+") as file, _journal(self.path).open("a", 1) as journal:
            writer, start = RegionWriter(file), 0
            for batch in batches:
                own = rows[start : (start := start + len(batch.boxes))]
                writer.write(own, batch)
                # Each entry starts a new line, in case a full disk cut the last one short.
                journal.write(f"\n{json.dumps([(row, self._digests[row]) for row in own])}\n")


def _finished_rows(path: Path) -> dict[int, str]:
    """Each one's photo digest."""
    finished: dict[int, str] = {}
    if path.exists() and _journal(path).exists():
        for line in _journal(path).read_text().splitlines():
            with suppress(json.JSONDecodeError):
                finished.update(json.loads(line))
    return finished


def _journal(path: Path) -> Path:
    return path.with_suffix(".journal")
