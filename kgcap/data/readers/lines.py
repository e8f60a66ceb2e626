"""A photo and a caption on each line, as in Flickr's token files."""

import re

from kgcap.data.photo import Photo
from kgcap.data.readers.reading import Fault, Reading, as_caption
from kgcap.storage.files import read_lines

_NUMBERED = re.compile(r"(?P<name>[^\t]+?)(?:#[A-Za-z]+)?#\d+\s+(?P<caption>[^\t]+)")
_LAYOUTS = [
    _NUMBERED,
    re.compile(r"(?P<name>[^\t]+?) *\t *(?P<caption>[^\t]+)"),
    # So that a file of sentences is not taken for one, a name has an extension or a digit.
    re.compile(r"(?P<name>[^\t,;|]+?\.[A-Za-z]{3,4}|(?=\S*\d)[^\s,;|]+):? +(?P<caption>[^\t]+)"),
]
# Flickr30k-CN gives every word its part of speech, as in 警车:n.
_TAGGED_CAPTION, _TAG = re.compile(r"(?:\S+:[a-z]\w*(?: +|$))+"), re.compile(r":[a-z]\w*(?= |$)")


def read_caption_lines(reading: Reading) -> list[Photo]:
    """The first line that has a layout sets that of all."""
    photos: dict[str, Photo] = {}
    layout = None
    for number, line in read_lines(reading.path):
        with reading.at(f"line {number}"):
            layout = layout or next((own for own in _LAYOUTS if own.fullmatch(line)), None)
            if not (match := layout and layout.fullmatch(line)):
                raise Fault(
                    f"is {line[:80]!r}, and not a photo's name followed by a caption. Fix or "
                    "remove it. For a table, add a header that names the image and the caption."
                )
            name, caption = match["name"], as_caption(match["caption"])
            if not caption.isascii() and _TAGGED_CAPTION.fullmatch(caption):
                caption = _TAG.sub("", caption)
            if name not in photos:
                photos[name] = Photo(name, name)
            photos[name].captions.append(caption)
    return list(photos.values())
