"""Tokens in any other language, by Unicode's rules for words and for characters (UAX #29)."""

import unicodedata
from functools import cache
from typing import Literal

import regex

from kgcap.text.vocabulary import Language

# Joiners stay, since Persian and Indic spelling depends on them.
_INVISIBLE = regex.compile(r"(?V1)[\p{Cf}--[\u200b-\u200d]]")
_BOUNDARY = regex.compile(r"(?V1w)\b")
_CHARACTER = regex.compile(r"(?:[\p{Latin}\d]\p{M}*)+|\X")


def words(caption: str) -> list[str]:
    """Lower-cased, and without punctuation."""
    return [token for word in _plain(caption, "NFC").split() for token in _split_word(word)]


def characters(caption: str, language: Language) -> list[str]:
    """Each with its marks. Numbers and Latin words stay whole."""
    # Only Japanese has half-width forms. NFKC would take Thai vowels apart.
    text = _plain(caption, "NFKC" if language == "ja" else "NFC")
    return [t for part in text.split() for t in _CHARACTER.findall(part) if _is_text(t)]


@cache
def _split_word(word: str) -> tuple[str, ...]:
    return tuple(filter(_is_text, _BOUNDARY.split(word)))


def _plain(caption: str, form: Literal["NFC", "NFKC"]) -> str:
    text = _INVISIBLE.sub("", caption).replace("\u200b", " ").replace("İ", "i")
    return unicodedata.normalize(form, text).lower()


def _is_text(token: str) -> bool:
    return any(map(str.isalnum, token))
