"""Finding the photo that a captions file, a split list or a results file means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from urllib.parse import unquote

from kgcap.data.photo import Photo

_Parts = list[str]
# Label Studio's two ways to name a file.
_SERVED = re.compile(r"^(?:.*/)?data/(?:upload/\d+/[0-9a-f]+-|local-files/\?d=)")


class PhotoLookup:
    """Finds a photo by its id or name, or else by the end of its path, however that is spelled."""

    def __init__(self, photos: Sequence[Photo]) -> None:
        self._photos = photos
        self._exact = {p.name: p for p in photos} | {str(p.id): p for p in photos}

    def find(self, key: object) -> Photo | None:
        """None if the key fits no photo, or several."""
        name = str(key)
        if photo := self._exact.get(name) or self._exact.get(name.replace("\\", "/")):
            return photo
        for spelling in dict.fromkeys([name, unquote(name), _SERVED.sub("", unquote(name))]):
            if fitting := self._fitting(_parts(spelling)):
                if len(fitting) > 1:  # Letter case may tell them apart.
                    last = re.split(r"[\\/]", spelling)[-1]
                    fitting = [p for p in fitting if last in _short_names(p.name.split("/")[-1])]
                return fitting[0] if len(fitting) == 1 else None
        return None

    def _fitting(self, wanted: _Parts) -> list[Photo]:
        """Those whose path ends as the wanted one does, or the reverse, for the most folders."""
        shared: dict[int, list[Photo]] = defaultdict(list)
        for folders, photo in self._by_file_name.get(wanted[-1], ()):
            pairs = list(zip(reversed(folders), reversed(wanted[:-1]), strict=False))
            if all(own == other for own, other in pairs):
                shared[len(pairs)].append(photo)
        return shared[max(shared)] if shared else []

    @cached_property
    def _by_file_name(self) -> dict[str, list[tuple[_Parts, Photo]]]:
        found = defaultdict(list)
        for photo in self._photos:
            *folders, name = _parts(photo.name)
            for key in _short_names(name):
                found[key].append((folders, photo))
        return found


def _parts(path: str) -> _Parts:
    *folders, name = re.split(r"[\\/]", unicodedata.normalize("NFC", path).casefold())
    return [*(folder for folder in folders if folder not in ("", ".")), name]


def _short_names(name: str) -> set[str]:
    return {name, name.rpartition(".")[0] or name}
