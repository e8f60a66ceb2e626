"""The names of tags as tokens: which of the model's own stand in for them, and how they read."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby, takewhile
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from kgcap.knowledge.tag_set import TagSet, unpacked
from kgcap.knowledge.tagging import senses
from kgcap.models.tokenizer import Tokenizer
from kgcap.text.corpus import Corpus
from kgcap.text.joining import join_tokens
from kgcap.text.vocabulary import Language

FORMS = 2
"""Entry n has the names 2n, its singular, and 2n + 1, its plural."""
_STAND_INS = 24
_WELL_KNOWN = 20  # Uses in the training captions.
_LIKENESS, _KIND, _SIBLING = 5.0, 2.0, 1.0  # What each adds to a stand-in's log share.
_TAKES_AN = re.compile(r"(?!eu|ew|one\b|u[bfklrstv][aeiou]|uni|ufo)[aeiou]|hour|heir|hon[eo]", re.I)


class NameTable(NamedTuple):
    """Each has a row for every name."""

    concepts: Tensor
    own_tokens: Tensor
    """The model's token for it, or padding."""
    words: Tensor
    """[names, 2]: its first and last words' tokens. Once one is said, the name is spent."""
    stand_ins: Tensor
    """[names, stand-ins]: tokens."""
    shares: Tensor
    """The log of how much of each stand-in's probability it borrows."""


def whole_tokens(words: Iterable[str], tokenizer: Tokenizer) -> list[int]:
    """Of those words that are a token by themselves."""
    pairs = ((word, tokenizer.token_of(word)) for word in words)
    return [token for word, token in pairs if token is not None and tokenizer.text([token]) == word]


def name_table(tag_set: TagSet, tokenizer: Tokenizer) -> NameTable:
    entries, pad = tag_set.entries, tokenizer.pad
    names = [form for entry in entries for form in entry.forms]

    @cache
    def token(word: str) -> int:
        return next(iter(whole_tokens([word], tokenizer)), pad)

    own = torch.tensor(list(map(token, names))).view(-1, FORMS)
    words = torch.tensor([[token(name.split()[n]) for n in (0, -1)] for name in names])
    uses = torch.tensor([entry.uses for entry in entries])
    # A pretrained model knows its tokens well, whatever the training captions hold.
    least = 0 if tokenizer.unit == "token" else min(_WELL_KNOWN, int(uses.max()))
    is_known = (own[:, 0] != pad) & (uses >= least)
    known = is_known.nonzero()[:, 0]

    # Padding fills the places of a model that knows few things.
    kinship = F.pad(_kinship(tag_set, known), (0, _STAND_INS), value=-1e4)
    shares, nearest = kinship.topk(_STAND_INS)
    shares = shares.log_softmax(1)
    stand_ins = F.pad(own[known], (0, 0, 0, _STAND_INS), value=pad)[nearest].transpose(1, 2)
    # What the model knows needs no stand-in, as in the paper.
    stand_ins[is_known] = own[is_known, :, None].expand(-1, -1, _STAND_INS)
    shares[is_known] = shares[is_known].log_softmax(1)
    concepts = torch.arange(len(entries)).repeat_interleave(FORMS)
    return NameTable(concepts, own.flatten(), words, stand_ins.flatten(0, 1), shares[concepts])


def _kinship(tag_set: TagSet, known: Tensor) -> Tensor:
    """[entries, known]: by their texts, and then by ConceptNet, for kinds and shared kinds."""
    meanings = senses(unpacked(tag_set.meanings))
    kinship = _LIKENESS * meanings @ meanings[known].T
    concepts = [entry.concept for entry in tag_set.entries]
    rows = {name: n for n, e in enumerate(tag_set.entries) for name in (*e.forms, e.concept.name)}
    kinds = [[rows[kind] for kind in map(str.lower, c.kinds) if kind in rows] for c in concepts]
    if tag_set.settings.reasoning:
        is_a = torch.zeros(len(concepts), len(concepts))
        for row, own in zip(is_a, kinds, strict=True):
            row[own] = 1
        kinship += _KIND * is_a[:, known] + _SIBLING * (is_a @ is_a[known].T > 0)
    for row, entry in enumerate(tag_set.entries):
        if entry.is_own and kinds[row]:
            kinship[row] = kinship[kinds[row]].amax(0)
    return kinship


class NamingTokenizer(Tokenizer):
    """A model's tokens, then the names. It serves decoding, and training never sees it."""

    def __init__(self, own: Tokenizer, names: Sequence[str], language: Language) -> None:
        self._own, self._names, self._language = own, names, language
        self.pad, self.start, self.end, self.unit = own.pad, own.start, own.end, own.unit
        self.unknown = own.unknown

    def __len__(self) -> int:
        return len(self._own) + len(self._names)

    def text(self, ids: Iterable[int]) -> str:
        said = takewhile(lambda token: token not in (self.end, self.pad), ids)
        pieces, first = list[str](), len(self._own)
        for is_name, run in groupby(said, lambda token: token >= first):
            tokens = list(run)
            if is_name:
                names = [self._names[token - first] for token in tokens]
                pieces[-1:] = [*(_with_article(last, names[0]) for last in pieces[-1:]), *names]
            elif pieces and not self._own.starts_word(tokens[0]):
                pieces[-1] += self._own.text(tokens)
            else:
                pieces.append(self._own.text(tokens))
        return join_tokens(filter(None, pieces), self._language)

    def encode(self, words: Corpus) -> Corpus:
        return self._own.encode(words)

    def word_ids(self, captions: Tensor) -> Tensor:
        return self._own.word_ids(captions)

    def token_of(self, word: str) -> int | None:
        return self._own.token_of(word)

    def starts_word(self, token: int) -> bool:
        return token >= len(self._own) or self._own.starts_word(token)


def _with_article(before: str, name: str) -> str:
    """The model chose a or an for the stand-in."""
    return re.sub(r"(?<!\S)([aA])n?$", r"\1n" if _TAKES_AN.match(name) else r"\1", before)
