"""The features files in data/cache. Listing them is quick: it does not import torch."""

import filecmp
from contextlib import suppress
from pathlib import Path

from kgcap.files import replacing

from . import paths

_DIGEST = "[0-9a-f]" * 16


def saved_name(split: str, key: str = _DIGEST, contents: str = _DIGEST) -> str:
    """Files with the same key give a photo the same row. Without the digests, it is a pattern."""
    return f"{split}-{key}-{contents}.h5"


def saved_files(key: str = _DIGEST) -> list[Path]:
    """Of all splits, the last written first."""
    files = [f for s in paths.SPLITS for f in paths.SAVED_FEATURES.glob(saved_name(s, key))]
    return sorted(files, key=lambda file: file.stat().st_mtime, reverse=True)


def share_saved_room() -> None:
    """Once DVC has put its own copy in place of an output, make the saved copy a link to it."""
    for split in paths.SPLITS:
        output = paths.features(split)
        for saved in paths.SAVED_FEATURES.glob(saved_name(split)):
            if output.exists() and not saved.samefile(output):
                _link_if_same(saved, output)


def _link_if_same(saved: Path, output: Path) -> None:
    if not filecmp.cmp(saved, output, shallow=False):
        return
    from kgcap.vision.journal import is_whole

    if is_whole(saved):
        with suppress(OSError), replacing(saved) as draft:  # Without links, both just stay.
            draft.hardlink_to(output)
