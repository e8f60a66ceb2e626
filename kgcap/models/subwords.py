"""A pretrained model's tokens, which spell any word and keep case and punctuation."""

from collections.abc import Iterable
from itertools import chain, takewhile
from typing import Any

import numpy as np
import torch
from torch import Tensor

from kgcap.models.tokenizer import Tokenizer
from kgcap.text.corpus import Corpus
from kgcap.text.languages import tokenize
from kgcap.text.vocabulary import END, PAD, Vocabulary

END_OF_TURN = "<end_of_utterance>"


class Subwords(Tokenizer):
    unit = "token"

    def __init__(self, pieces: Any, vocabulary: Vocabulary) -> None:
        """`pieces` is transformers' tokenizer."""
        self._pieces, self._vocabulary = pieces, vocabulary
        self.end = pieces.convert_tokens_to_ids(END_OF_TURN)
        self.special = sorted(n for n, t in pieces.added_tokens_decoder.items() if t.special)
        self.pad = self.unknown = next(token for token in self.special if token != self.end)
        self.start = self.markup("Assistant:")[-1]

    def __len__(self) -> int:
        return len(self._pieces)

    def markup(self, text: str) -> list[int]:
        """Text in which the names of special tokens stand for those tokens."""
        return self._pieces(text, add_special_tokens=False, split_special_tokens=False).input_ids

    def plain(self, texts: list[str]) -> list[list[int]]:
        """A user's texts, which stay text even if they hold such a name."""
        return self._pieces(texts, add_special_tokens=False, split_special_tokens=True).input_ids

    def encode(self, words: Corpus) -> Corpus:
        captions = [[*ids, self.end] for ids in self.plain([f" {s}" for s in words.as_written()])]
        starts = np.cumsum([0, *map(len, captions)])
        return Corpus(np.fromiter(chain(*captions), np.int32), starts, words.photo_starts)

    def text(self, ids: Iterable[int]) -> str:
        return " ".join(self._spelled(ids).split())

    def word_ids(self, captions: Tensor) -> Tensor:
        vocabulary, rows = self._vocabulary, captions.flatten(0, -2)
        words = tokenize(map(self.text, rows.tolist()), vocabulary.language, vocabulary.unit)
        (ids,) = torch.from_numpy(Corpus.encode([words], vocabulary).padded([0])).to(rows.device)
        # A caption that was cut off has no end token, as words either.
        is_cut_off = ~(rows == self.end).any(1, keepdim=True)
        return ids.masked_fill((ids == END) & is_cut_off, PAD).unflatten(0, captions.shape[:-1])

    def token_of(self, word: str) -> int | None:
        return self.plain([word if self._vocabulary.language == "zh" else f" {word}"])[0][0]

    def starts_word(self, token: int) -> bool:
        return self._spelled([token])[:1].isspace()

    def _spelled(self, ids: Iterable[int]) -> str:
        said = list(takewhile(lambda token: token not in (self.end, self.pad), ids))
        return self._pieces.decode(said, clean_up_tokenization_spaces=False)
