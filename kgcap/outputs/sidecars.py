"""A .txt file beside each photo."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from kgcap.data.listing import is_photo_name
from kgcap.storage.files import replacing


def missing_sidecars(photos: Sequence[Path]) -> dict[Path, Path]:
    """For each photo that has no caption file: dog.txt, or dog.jpg.txt if there is a dog.png."""
    folders = filter(Path.is_dir, {photo.parent for photo in photos})
    files = [file for folder in folders for file in folder.iterdir()]
    stems = Counter(_key(file.with_suffix("")) for file in files if is_photo_name(file.name))
    taken = set(map(_key, files))
    missing = {}
    for photo in photos:
        short, whole = _key(photo.with_suffix("")), _key(photo)
        names = {f"{stem}{suffix}" for stem in (short, whole) for suffix in (".txt", ".caption")}
        if taken.isdisjoint(names):
            stem = photo.name if stems[short] > 1 else photo.stem
            missing[photo] = photo.with_name(f"{stem}.txt")
    return missing


def write_sidecar(path: Path, caption: str) -> None:
    if not path.exists():  # The user may have written one since the run began.
        with replacing(path) as draft:
            draft.write_text(f"{caption}\n", "utf-8")


def _key(path: Path) -> str:
    """Some file systems ignore letter case."""
    return str(path).casefold()
