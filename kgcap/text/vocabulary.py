"""The words that a model knows, and their ids."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, takewhile
from pathlib import Path
from typing import Literal, Self

from kgcap.storage.digests import digest
from kgcap.storage.files import check_format, read_json, write_json

FORMAT_VERSION = 1
SPECIALS = ("<pad>", "<start>", "<end>", "<unk>")
PAD, START, END, UNK = range(len(SPECIALS))

Language = str
"""An ISO 639 code, such as en, zh or de."""
LANGUAGE_CODE = "^[a-z]{2,3}$"
UNSPACED = {
    **{"ja": "Japanese", "th": "Thai", "lo": "Lao", "km": "Khmer", "my": "Burmese"},
    **{"bo": "Tibetan", "dz": "Dzongkha"},
}
"""Written without spaces between words, and with no dictionary here to find them."""
Unit = Literal["word", "char"]


class Vocabulary:
    """The special tokens, then the words, which are characters if that is its unit."""

    def __init__(
        self, words: Sequence[str], language: Language = "en", unit: Unit = "word"
    ) -> None:
        self.language, self.unit = language, unit
        self.words = list(words)
        self.tokens = [*SPECIALS, *words]
        self.ids = {token: index for index, token in enumerate(self.tokens)}

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def origin(self) -> dict[str, str]:
        """The stamp of every file that holds its ids."""
        return {"vocabulary": digest([self.language, self.unit, self.words])}

    def id_of(self, word: str) -> int:
        """An unknown word's is a hash past the vocabulary, so that scores can still match it."""
        if (known := self.ids.get(word)) is not None:
            return known
        return len(self) + zlib.crc32(word.encode(errors="replace")) % (2**31 - len(self))

    def decode(self, ids: Iterable[int]) -> list[str]:
        return [self.tokens[index] for index in before_end(ids)]

    def save(self, path: Path) -> None:
        stored = {"language": self.language, "unit": self.unit, "words": self.words}
        write_json(path, {"format_version": FORMAT_VERSION, **stored}, indent=0)

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        check_format(path, "vocabulary", stored.get("format_version"), FORMAT_VERSION)
        return cls(stored["words"], stored["language"], stored["unit"])


def commonest(captions: Iterable[Sequence[str]], most: int, min_count: int) -> list[str]:
    """Ties go by the alphabet."""
    counts = Counter(chain.from_iterable(captions))
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    return [word for word in ranked[:most] if counts[word] >= min_count]


def before_end(ids: Iterable[int]) -> list[int]:
    """A caption's words, without its end token and padding."""
    return list(takewhile(lambda index: index not in (END, PAD), ids))
