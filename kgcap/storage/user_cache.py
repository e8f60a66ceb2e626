"""What is slow to work out from pretrained models, kept for all of a user's projects."""

from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from kgcap.storage.digests import LENGTH, path_digest
from kgcap.storage.file_digests import FileDigests

_SLOW_TO_READ = 2**25


def cached(name: str) -> Path:
    """Any of these files can be deleted, and is then made again."""
    return user_cache_path("kgcap") / name


def remembered_digest(file: Path) -> str:
    """`path_digest`, without reading a large file again until it changes."""
    if file.stat().st_size > _SLOW_TO_READ:
        with suppress(OSError):  # A server's home folder is often read-only.
            if sha256 := FileDigests(cached("file-digests")).of(file):
                return sha256[:LENGTH]
    return path_digest(file)
