"""Which files are photos."""

from pathlib import Path

from PIL import Image

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF", "AVIF", "JPEG2000", "PPM")
"""Pillow knows others, but hands some of them, as EPS, to outside programs."""


def photos_in(folder: Path) -> list[Path]:
    formats = Image.registered_extensions()
    return [path for path in visible_files(folder) if formats.get(path.suffix.lower()) in FORMATS]


def visible_files(folder: Path) -> list[Path]:
    """At any depth, without hidden files and folders, such as the ._ files of macOS."""
    return sorted(
        path
        for path in folder.rglob("*")
        if not path.is_dir()
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )
