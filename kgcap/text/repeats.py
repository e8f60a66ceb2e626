"""A caption's saying the same thing twice."""

from collections.abc import Hashable, Sequence
from itertools import pairwise


def repeated_pairs(words: Sequence[Hashable]) -> int:
    """How many times two words in a row have stood together earlier in the caption."""
    pairs = list(pairwise(words))
    return len(pairs) - len(set(pairs))
