"""The captions written so far, so that a stopped run carries on."""

import json
from contextlib import suppress
from pathlib import Path

from kgcap.outputs.files import Captioned


class SavedCaptions:
    """A hidden file beside the output. `run` is a digest of all that decides a photo's caption."""

    def __init__(self, output: Path, run: str) -> None:
        self.path = output.with_name(f".{output.name}.{run}.unfinished")
        self._rows: dict[str, Captioned] = {}
        output.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()  # So that a folder that cannot be written fails now.
        for line in self.path.read_bytes().splitlines():
            with suppress(ValueError):  # A kill or a full disk cut it short.
                key, *row = json.loads(line)
                self._rows[key] = Captioned(*row)

    def get(self, photo: Path) -> Captioned | None:
        return self._rows.get(_key(photo)) if photo.is_file() else None

    def add(self, photo: Path, row: Captioned) -> None:
        with self.path.open("a") as stream:
            stream.write("\n" + json.dumps([_key(photo), *row]))


def _key(photo: Path) -> str:
    status = photo.stat()
    return f"{photo} {status.st_size} {status.st_mtime_ns}"
