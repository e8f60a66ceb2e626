"""English tokens: spaCy's tokeniser, given the conventions of the Penn Treebank (PTB).

Published scores are computed on lower-cased PTB tokens without punctuation, so these are too.
"""

import html
import re
import unicodedata
from collections.abc import Iterable
from functools import cache

import regex
from spacy.tokenizer import Tokenizer
from spacy.vocab import Vocab

from kgcap.text.joining import BRACKETS

_SPELLING = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u00ad": "", "\u200b": " ", "\ufeff": " "}
    | dict.fromkeys('"`\u201c\u201d\u00ab\u00bb\u2013\u2014\u2026', " ")
)
_ENTITY = re.compile(r"&#?\w+;")
_DROPPED = re.compile(r"[.,:;'-]+|[?!]")

_ABBREVIATIONS = (
    "mr mrs ms dr prof rev gen sgt capt lt jr sr st mt ft ave blvd rd dept univ "
    "inc co corp ltd bros vs etc jan feb apr aug sept oct nov dec"
)
_FUSED = "can|not gon|na wan|na got|ta gim|me lem|me"
# A combining mark is part of its word, except for the one that colours an emoji.
_LETTER, _ALNUM = (rf"[[\pL\pM\p{{Nl}}\p{{No}}{digits}]--\ufe0f]" for digits in ("", r"\d"))
_PART = rf"(?:[dol]'(?={_ALNUM}{{2}}))?{_ALNUM}+"

# What the PTB keeps in one piece, most particular first.
_TOKEN = regex.compile(
    "|".join(
        [
            r"-[lr][rsc]b-",  # Brackets, in text that was tokenised before.
            rf"{_LETTER}+(?=n't\b)",
            r"n't\b|'(?:s|re|ve|ll|d|m|em|[2-9]0s)\b|'n'|'n\b",
            rf"{_ALNUM}[\w.,]*(?:-{_ALNUM}+)+(?![-/']?\w)",
            rf"(?:{_LETTER}\.)+(?!{_LETTER})",
            rf"(?:{_ABBREVIATIONS.replace(' ', '|')})\.(?!{_LETTER})",
            r"\d*(?:[.,:]\d+)+",
            rf"{_LETTER}{_ALNUM}*(?:[.!?]{_LETTER}{_ALNUM}*)+",
            rf"{_LETTER}+[aeiouy]'[aeiou]{_LETTER}*",
            rf"[#@]{_LETTER}\w*",
            rf"{_PART}(?:[-_/]{_PART})*",
            r"[?!]+|\.{2,}|\S",
        ]
    ),
    regex.VERSION1,
)


def tokenize(captions: Iterable[str]) -> list[list[str]]:
    """Lower-case and split each caption, and drop its punctuation."""
    # Captions repeat a few thousand words, so each is split once.
    return [
        [token for word in caption.split() for token in _split_word(word)] for caption in captions
    ]


@cache
def _split_word(word: str) -> tuple[str, ...]:
    plain = _ENTITY.sub(lambda entity: html.unescape(entity[0]), word).translate(_SPELLING)
    composed = unicodedata.normalize("NFC", plain).lower()
    pieces = (token.text for token in _tokenizer()(composed) if not token.text.isspace())
    return tuple(BRACKETS.get(piece, piece) for piece in pieces if not _DROPPED.fullmatch(piece))


@cache
def _tokenizer() -> Tokenizer:
    fused = {w.replace("|", ""): [{"ORTH": part} for part in w.split("|")] for w in _FUSED.split()}
    return Tokenizer(Vocab(), rules=fused, prefix_search=_TOKEN.match)
