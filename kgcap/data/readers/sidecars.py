"""A folder in which each photo has a .txt or .caption file beside it."""

import logging
import re
from collections import defaultdict
from pathlib import Path

from kgcap.data.listing import is_photo_name, visible_files
from kgcap.data.photo import Photo
from kgcap.data.readers.reading import Reading, as_caption
from kgcap.errors import some
from kgcap.storage.files import open_text

log = logging.getLogger(__name__)
_SUFFIXES = (".caption", ".txt")  # If a photo has both, the last is read.
_HEADING = re.compile(r"^(?:#{1,6} .*|\*\*[^*]+\*\*:?|[^.:]{1,40}:|[-=*_]{3,})$")
_LABEL = re.compile(r"^(?:(?:[-*•]|\d+\.) +)?\*\*[^*]+(?::\*\*|\*\*:) *|^[-*•] +")
_SENTENCE_END = re.compile(r"[a-z]{3}[.!?] +[A-Z]|[。！？].")  # noqa: RUF001


def read_sidecars(reading: Reading) -> list[Photo]:
    """dog.jpg takes dog.jpg.txt, or else dog.txt."""
    files = visible_files(reading.path)
    sidecars = [file for suffix in _SUFFIXES for file in files if file.suffix.lower() == suffix]
    texts = {file.with_suffix(""): file for file in sidecars}
    owners: dict[Path | None, list[str]] = defaultdict(list)
    for photo in filter(lambda file: is_photo_name(file.name), files):
        text = texts.get(photo) or texts.get(photo.with_suffix(""))
        owners[text].append(photo.relative_to(reading.path).as_posix())
    uncaptioned, photos = owners.pop(None, []), []
    for text in filter(None, owners):
        (name, *others), place = owners[text], text.relative_to(reading.path).as_posix()
        if others:
            reading.fault(place, f"could belong to {name} or {some(others)}. Name it {name}.txt.")
        with reading.at(place):
            if captions := list(map(as_caption, _captions(text, reading))):
                photos.append(Photo(name, name, captions))
            else:
                uncaptioned.append(name)
    unused = [str(file) for file in sidecars if file not in owners]
    others = sorted(
        {file.name for file in files if not is_photo_name(file.name)} - {s.name for s in sidecars}
    )
    for what, left in [
        ("photos with no captions", uncaptioned),
        ("caption files that no photo takes", unused),
        ("files that are neither photos nor captions", others),
    ]:
        if photos and left:
            log.warning("Left out %d %s: %s", len(left), what, some(left))
    return photos


def _captions(file: Path, reading: Reading) -> list[str]:
    """One a line, unless the file is one long description, whose headings are then dropped."""
    with open_text(file) as stream:
        lines = [line.strip() for line in stream.read().strip().split("\n")]
    written = list(filter(None, lines))
    if len(written) < 2 or not _is_one_description(lines):
        return written
    reading.counts["Files of several lines that were read as one description"] += 1
    prose = (_LABEL.sub("", line) for line in written if not _HEADING.match(line))
    return list(filter(None, [" ".join(prose).replace("**", "")]))


def _is_one_description(lines: list[str]) -> bool:
    has_markup = any(_HEADING.match(line) or "**" in line for line in lines)
    has_paragraphs = "" in lines and any(map(_SENTENCE_END.search, lines))
    is_wrapped = lines[0][0].isupper() and lines[0][-1].isalpha() and lines[1][:1].islower()
    return has_markup or has_paragraphs or (is_wrapped and lines[-1].endswith("."))
