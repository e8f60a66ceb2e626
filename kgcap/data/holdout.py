"""Drawing splits for the photos that the user's files put in none."""

import hashlib
import logging
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from kgcap.data.splits import most_held_out

log = logging.getLogger(__name__)
FEWEST_DRAWN = {"train": 15, "val": 10, "test": 5}
"""Distinct photos. Their sum is the smallest collection whose splits can all be drawn."""


class TooFewPhotos(Exception):
    """The caller knows which file to name."""

    def __init__(self, found: int, needed: Mapping[str, int]) -> None:
        self.found, self.needed = found, needed


def draw_splits(
    given: Mapping[str, str | None],
    twins: Iterable[Sequence[str]],
    holdout: float,
    seed: int = 0,
    closed: Collection[str] = (),
) -> dict[str, str]:
    """The split of each photo in the groups of `twins`. A `closed` split takes no more photos."""
    splits: dict[str, str] = {}
    free: dict[str, Sequence[str]] = {}
    for group in twins:
        if stated := [split for name in group if (split := given[name])]:
            joined = "train" if (held := most_held_out(stated)) in closed else held
            splits |= {name: given[name] or joined for name in group}
        else:
            # A copy usually gets a longer name, so adding one does not move the original.
            free[min(group, key=lambda name: (len(name), name))] = group
    if not free:
        return splits

    taken = {*splits.values(), *closed}
    needed = {split: count for split, count in FEWEST_DRAWN.items() if split not in taken}
    if len(free) < sum(needed.values()):
        raise TooFewPhotos(len(free), needed)
    drawn = {name: split_by_name(name, holdout, seed) for name in free}
    drawn |= {name: "train" for name, split in drawn.items() if split in closed}
    if moved := _top_up(drawn, needed, seed):
        log.info("Moved %d photos, so that val and test are large enough to score", len(moved))
    return splits | {
        name: split for first, split in (drawn | moved).items() for name in free[first]
    }


def split_by_name(name: str, holdout: float, seed: int = 0) -> str:
    """Draw a split from the name alone, so that no photo moves when others are added."""
    draw = _draw(name, seed)
    if draw < holdout:
        return "test"
    return "val" if draw >= 1 - holdout else "train"


def _draw(name: str, seed: int) -> float:
    salted = f"{seed}/{name}" if seed else name
    return int.from_bytes(hashlib.sha256(salted.encode()).digest()[:8]) / 2**64


def _top_up(drawn: Mapping[str, str], needed: Mapping[str, int], seed: int) -> dict[str, str]:
    """The moves that fill test and then val, from the highest draws, which are val's own first.

    Added photos only push the others down this queue. So a photo can go from test to val to train
    as a collection grows, and one that was trained on is never held out later.
    """
    short_in_test = max(0, needed.get("test", 0) - Counter(drawn.values())["test"])
    wanted = ["test"] * short_in_test + ["val"] * needed.get("val", 0)
    queue = [name for name, split in drawn.items() if split != "test"]
    queue.sort(key=lambda name: _draw(name, seed), reverse=True)
    return {name: split for name, split in zip(queue, wanted, strict=False) if drawn[name] != split}
