"""The words that a model knows, and their ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, takewhile
from pathlib import Path
from typing import Self

from kgcap.files import check_format, read_json, write_json

FORMAT_VERSION = 1
SPECIALS = ("<pad>", "<start>", "<end>", "<unk>")
PAD, START, END, UNK = range(len(SPECIALS))


class Vocabulary:
    """The special tokens, then the words."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.tokens = [*SPECIALS, *words]
        self.ids = {token: index for index, token in enumerate(self.tokens)}

    @classmethod
    def from_captions(cls, captions: Iterable[Sequence[str]], size: int, min_count: int) -> Self:
        """Keep the commonest words; ties go by the alphabet."""
        counts = Counter(chain.from_iterable(captions))
        ranked = sorted(counts, key=lambda word: (-counts[word], word))
        return cls([word for word in ranked[:size] if counts[word] >= min_count])

    def __len__(self) -> int:
        return len(self.tokens)

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.tokens[index] for index in before_end(ids)]

    def save(self, path: Path) -> None:
        write_json(path, {"format_version": FORMAT_VERSION, "words": self.words}, indent=0)

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        check_format(path, "vocabulary", stored.get("format_version"), FORMAT_VERSION)
        return cls(stored["words"])


def before_end(ids: Iterable[int]) -> list[int]:
    """A caption's words, without its end token and padding."""
    return list(takewhile(lambda index: index not in (END, PAD), ids))
