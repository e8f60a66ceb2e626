"""Finding the photo that a split list or a results file means."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from kgcap.data.photo import Photo


class PhotoLookup:
    """Finds a photo by its id or name, or else by its file name, with or without the extension."""

    def __init__(self, photos: Sequence[Photo]) -> None:
        self._exact = {key: photo for photo in photos for key in (photo.name, str(photo.id))}
        self._short: dict[str, list[Photo]] = defaultdict(list)
        for photo in photos:
            path = PurePosixPath(photo.name)
            for key in {path.name, path.stem}:
                self._short[key].append(photo)

    def find(self, key: object) -> Photo | None:
        """None if the key fits no photo, or several."""
        if str(key) in self._exact:
            return self._exact[str(key)]
        fitting = self._short.get(str(key), [])
        return fitting[0] if len(fitting) == 1 else None
