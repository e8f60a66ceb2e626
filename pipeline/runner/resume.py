"""Where a long stage saves its progress: under a name that only the very same work comes to."""

from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from kgcap.storage.digests import digest
from kgcap.storage.file_digests import FileDigests

from ..config import paths
from ..config.declarations import declarations
from ..config.params import Params
from .input_records import input_record
from .sources import code_digests, stage_module

DIGEST_PATTERN = "[0-9a-f]" * 16
"""Matches a digest in a file's name, so that no file of the user's is taken for saved progress."""
_KEPT = 2  # So that one experiment does not cost the run that it interrupted.


def stage_identity(stage: str, params: Params) -> str:
    """A digest of the stage's code, its parameters, and the earlier outputs that it reads."""
    records, digests = (paths.INPUTS, paths.FINGERPRINTS), FileDigests(paths.FILE_DIGESTS)
    files = [file for file in declarations()[stage].deps if file.parent not in records]
    return digest(
        {
            "code": code_digests(stage_module(stage)),
            "torch": version("torch"),
            "inputs": input_record(stage, params, digests),
            "files": [digests.of(file) for file in files],
        }
    )


def forget_older(current: Path, pattern: str) -> None:
    """Of the files beside `current` that match, delete all but the last used, with their kin."""
    with suppress(FileNotFoundError):  # Another experiment is tidying up too.
        others = [path for path in current.parent.glob(pattern) if path != current]
        others.sort(key=lambda path: path.stat().st_mtime, reverse=True)
        for old in others[_KEPT - 1 :]:
            for path in old.parent.glob(f"{old.stem}.*"):
                path.unlink()
