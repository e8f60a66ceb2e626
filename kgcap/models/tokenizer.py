"""A model's own tokens. Scores, the reward and knowledge speak of words, and convert here."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

import numpy as np
from torch import Tensor

from kgcap.text.corpus import Corpus
from kgcap.text.joining import caption_text
from kgcap.text.vocabulary import END, PAD, START, UNK, Vocabulary


class Tokenizer(ABC):
    pad: int
    start: int
    end: int
    unknown: int
    """It is read, but never learned as an answer. A tokenizer that needs none sets it to `pad`."""
    unit: Literal["word", "char", "token"] = "token"

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def encode(self, words: Corpus) -> Corpus:
        """The same captions in this tokenizer's ids, each closed by its end token.

        `words.as_written()` has their case and punctuation.
        """

    @abstractmethod
    def text(self, ids: Iterable[int]) -> str:
        """The caption as people read it, up to its end token."""

    @abstractmethod
    def word_ids(self, captions: Tensor) -> Tensor:
        """From [..., length] in this tokenizer's ids to [..., length'] in the vocabulary's."""

    @abstractmethod
    def token_of(self, word: str) -> int | None:
        """The token that knowledge raises to get this word said, if there is one."""

    def starts_word(self, token: int) -> bool:
        """An explanation shows any other token as part of the word before it."""
        return True


class WordTokenizer(Tokenizer):
    """A token is a word of the vocabulary, so the reward gets its ids without leaving the GPU."""

    pad, start, end, unknown = PAD, START, END, UNK

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, self.unit = vocabulary, vocabulary.unit

    def __len__(self) -> int:
        return len(self._vocabulary)

    def encode(self, words: Corpus) -> Corpus:
        return replace(words, ids=np.where(words.ids < len(self), words.ids, UNK))

    def text(self, ids: Iterable[int]) -> str:
        return caption_text(ids, self._vocabulary)

    def word_ids(self, captions: Tensor) -> Tensor:
        return captions

    def token_of(self, word: str) -> int | None:
        return self._vocabulary.ids.get(word)
