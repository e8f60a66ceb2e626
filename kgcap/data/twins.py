"""Finding twins: copies of a photo that were resized, recompressed or saved in another format.

A perceptual hash proposes pairs, and their thumbnails decide. Each band of the hash sorts the
photos, and a photo meets only its next few neighbours in each order. So the work per photo is
bounded, even if thousands of photos have the same hash.
"""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from kgcap.data.thumbnails import LENGTH, SIDE, look_alike, patches

_BANDS = 16  # Of 64 bits each.
_NEIGHBOURS = 2
_MOST_DIFFERING_BITS = _BANDS * 64 // 6  # Unrelated photos differ in half.
_AT_ONCE = 1024


def group_twins(thumbnails: Mapping[str, bytes]) -> list[list[str]]:
    """Every name, in one list with its twins, their twins, and so on."""
    row_of = {pixels: row for row, pixels in enumerate(dict.fromkeys(thumbnails.values()))}
    labels = _label(_stacked(row_of)).tolist()
    groups: dict[int, list[str]] = {}
    for name, pixels in thumbnails.items():
        groups.setdefault(labels[row_of[pixels]], []).append(name)
    return list(groups.values())


def perceptual_hashes(thumbnails: Iterable[bytes]) -> np.ndarray:
    """[photos, 4] of 64 bits each. Model folders store these, so they must not change."""
    return _hashes(_stacked(thumbnails))[:, :4]


def _stacked(thumbnails: Iterable[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(thumbnails), np.uint8).reshape(-1, LENGTH)


def _label(thumbnails: np.ndarray) -> np.ndarray:
    """A number for each, which twins share."""
    count, hashes = len(thumbnails), _hashes(thumbnails)
    labels = np.arange(count)
    for first, second in _neighbours(hashes):
        differing = np.bitwise_count(hashes[first] ^ hashes[second]).sum(1)
        is_candidate = (differing <= _MOST_DIFFERING_BITS) & (labels[first] != labels[second])
        first, second = first[is_candidate], second[is_candidate]
        alike = np.zeros(len(first), bool)
        for part in _parts(len(first)):
            alike[part] = look_alike(thumbnails[first[part]], thumbnails[second[part]])
        if alike.any():
            links = (alike[alike], (labels[first[alike]], labels[second[alike]]))
            _, merged = connected_components(coo_array(links, (count, count)), directed=False)
            labels = merged[labels]
    return labels


def _hashes(thumbnails: np.ndarray) -> np.ndarray:
    """[photos, bands]. Each bit tells on which side of a fixed random plane a picture lies.

    Bits taken straight from pixels or cosines would be noise in a flat or symmetric picture.
    """
    across = SIDE // 2
    shape = (3 * across**2 + 4, 64 * _BANDS)
    planes = np.random.RandomState(0).standard_normal(shape).astype(np.float32)  # A frozen stream.
    hashes = np.empty((len(thumbnails), _BANDS), np.uint64)
    for part in _parts(len(thumbnails)):
        coarse = patches(thumbnails[part], across)
        colour = coarse.mean(2)
        pattern = (coarse - colour[..., None]).reshape(len(coarse), -1)
        # The colour and a constant tell apart pictures that differ only in tint or contrast.
        point = np.hstack([pattern, colour - 128, np.full_like(colour[:, :1], 32)])
        hashes[part] = np.packbits(point @ planes > 0, axis=1).view(">u8")
    return hashes


def _neighbours(hashes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for band in hashes.T:
        order = band.argsort(kind="stable")
        for step in range(1, _NEIGHBOURS + 1):
            yield order[:-step], order[step:]


def _parts(count: int) -> Iterator[slice]:
    return (slice(start, start + _AT_ONCE) for start in range(0, count, _AT_ONCE))
