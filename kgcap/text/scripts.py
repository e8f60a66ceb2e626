"""Telling Chinese text from other text, and Traditional characters from Simplified."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

HAN = "\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
"""The ranges of Chinese characters, for a regular expression's class."""

_HAN, _LATIN = re.compile(f"[{HAN}]"), re.compile("[A-Za-z]")
_KANA = re.compile("[\u3041-\u3096\u30a1-\u30fa\uff66-\uff9d]")


def has_chinese(text: str) -> bool:
    return _HAN.search(text) is not None


def has_kana(text: str) -> bool:
    return _KANA.search(text) is not None


def is_mostly_chinese(text: str) -> bool:
    """An English caption that quotes a Chinese sign is not."""
    return not text.isascii() and len(_HAN.findall(text)) > len(_LATIN.findall(text))


def simplified(words: Sequence[str]) -> list[str]:
    """In one call, since OpenCC takes longer to enter than to convert a word."""
    return _converter().convert("\n".join(words)).split("\n") if words else []


@cache
def simplified_character(character: str) -> str:
    return _converter().convert(character)[0]


@cache
def _converter() -> Any:
    from opencc import OpenCC  # Here, so that models import without it.

    return OpenCC("t2s")
