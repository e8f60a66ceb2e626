"""Telling kgcap's outputs from a user's files at the same paths, so that none of those is lost."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kgcap.errors import KgcapError, some
from kgcap.storage.digests import sample_digest
from kgcap.storage.files import before_each_write

from ..config import paths

_UNGUARDED = (paths.CACHE, paths.INPUTS, paths.FINGERPRINTS)


class Ownership:
    """A file is kgcap's if a stage wrote those bytes, or if DVC has recorded them."""

    def __init__(self) -> None:
        self._written = set(paths.WRITTEN.read_text().split() if paths.WRITTEN.exists() else ())

    def refuse_foreign(self, outputs: Iterable[Path]) -> None:
        if foreign := [path for path in outputs if path.exists() and not self._is_own(path)]:
            raise KgcapError(
                f"kgcap writes its outputs to {some(foreign)}, but did not write what is there "
                "now, and will not replace it. Move it elsewhere or delete it, and try again."
            )

    def claim(self, file: Path) -> None:
        if (mark := sample_digest(file)) not in self._written:
            self._written.add(mark)
            paths.WRITTEN.parent.mkdir(parents=True, exist_ok=True)
            with paths.WRITTEN.open("a") as written:
                written.write(f"\n{mark}")  # On a new line, in case a full disk cut the last one.

    def _is_own(self, path: Path) -> bool:
        if not path.is_file():
            return False
        if sample_digest(path) not in self._written:
            if not is_recorded_by_dvc(dvc_hash(path)):
                return False
            self.claim(path)
        return True


@contextmanager
def guarding_outputs() -> Iterator[Ownership]:
    """Note each file that is written, just before it lands, and refuse to replace any other."""
    ownership = Ownership()

    def guard(draft: Path, path: Path) -> None:
        if not any(map(path.is_relative_to, _UNGUARDED)):
            ownership.refuse_foreign([path])
            ownership.claim(draft)

    with before_each_write(guard):
        yield ownership


def dvc_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def is_recorded_by_dvc(md5: str) -> bool:
    """As are the outputs that `dvc pull`, `dvc exp apply` or git put in place."""
    if paths.DVC_LOCK.exists() and f"md5: {md5}" in paths.DVC_LOCK.read_text("utf-8"):
        return True
    if not Path(".dvc").is_dir():
        return False
    from dvc.config import Config

    cache = Config.from_cwd()["cache"].get("dir", ".dvc/cache")
    return Path(cache, "files/md5", md5[:2], md5[2:]).exists()
