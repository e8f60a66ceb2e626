"""Chinese tokens: jieba's words, or single characters. Digits and Latin words stay whole."""

import re
import unicodedata
from functools import cache
from itertools import accumulate, pairwise

import jieba

from kgcap.text.joining import join_tokens
from kgcap.text.scripts import HAN, simplified_character

_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200c\u200d\u2060\ufeff"))
_LETTER = rf"[^\W\d_{HAN}]"
_JOINER = rf"(?<=\d)(?:[.:](?=\d)|,(?=\d{{3}}(?!\d)))|(?<={_LETTER})['-](?={_LETTER})"
_ELEMENT = re.compile(rf"[{HAN}]|(?:{_LETTER}|\d|{_JOINER})+")


def characters(caption: str) -> list[str]:
    """Lower-cased, at half width, and without punctuation or spaces."""
    return _ELEMENT.findall(unicodedata.normalize("NFKC", caption).translate(_INVISIBLE).lower())


def words(caption: str) -> list[str]:
    """jieba sees only the characters, so no spacing or punctuation can change its cuts."""
    text = join_tokens(characters(caption), "zh")
    uncuttable = {i for e in _ELEMENT.finditer(text) for i in range(e.start() + 1, e.end())}
    ends = accumulate(map(len, _segmenter().cut("".join(map(_dictionary_form, text)))))
    cuts = [0, *(end for end in ends if end not in uncuttable)]
    return [text[start:end] for start, end in pairwise(cuts) if text[start] != " "]


@cache
def _dictionary_form(character: str) -> str:
    """jieba's dictionary is Simplified, and has capitals in words such as T恤."""
    return character.upper() if character.isascii() else simplified_character(character)


@cache
def _segmenter() -> jieba.Tokenizer:
    """Its own `initialize` prints, and trusts a cache in the shared temporary folder."""
    segmenter = jieba.Tokenizer()
    segmenter.FREQ, segmenter.total = segmenter.gen_pfdict(segmenter.get_dict_file())
    segmenter.initialized = True
    return segmenter
