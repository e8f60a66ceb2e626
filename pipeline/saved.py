"""Where a long stage saves its progress: under a name that only the very same work comes to."""

from collections.abc import Collection
from functools import reduce
from importlib.metadata import version
from operator import getitem
from pathlib import Path

from ruamel.yaml import YAML

from kgcap.digests import digest, path_digest

from . import paths
from .params import Params
from .sources import PIPELINE, code_digests, stage_module

_LIBRARIES = ("torch", "transformers", "timm", "pillow")
_KEPT = 2  # So that one experiment does not cost the run that it interrupted.


def stage_identity(stage: str, params: Params, leave_out: Collection[str] = ()) -> str:
    """A digest of the stage's code, and of the parameters and files that dvc.yaml declares."""
    declared = YAML(typ="safe").load(PIPELINE / "template/stages.yaml")["stages"][stage]
    declared, values = declared.get("do", declared), params.model_dump(mode="json", by_alias=True)
    keys, names = ([k for k in declared[kind] if k not in leave_out] for kind in ("params", "deps"))
    # A stage that is run without DVC may have no fingerprint or links, and then needs none.
    files = [Path(name) for name in names if Path(name).parent != paths.FINGERPRINTS]
    return digest(
        {
            "code": code_digests(stage_module(stage)),
            "libraries": [version(library) for library in _LIBRARIES],
            "params": [reduce(getitem, key.split("."), values) for key in keys],
            "files": [path_digest(file) for file in files if file.exists()],
        }
    )


def forget_older(current: Path, pattern: str) -> None:
    """Of the files beside `current` that match, delete all but the last used, with their kin."""
    others = [path for path in current.parent.glob(pattern) if path != current]
    others.sort(key=lambda path: path.stat().st_mtime, reverse=True)
    for old in others[_KEPT - 1 :]:
        for path in old.parent.glob(f"{old.stem}.*"):
            path.unlink()
