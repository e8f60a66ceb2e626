"""Captions as people would write them, for a model that learns case and punctuation."""

import re
from collections.abc import Iterable

from kgcap.text.joining import BRACKETS

_DETACHED = re.compile(r"\w [.,](?!\S)")
_ATTACHED = re.compile(r"\w[.,](?!\S)")
_JOINS = [
    *((re.compile(token, re.IGNORECASE), bracket) for bracket, token in BRACKETS.items()),
    (re.compile(r"(?:``|\") (.+?) (?:''|\")(?!\w)"), r'"\1"'),
    (re.compile(r" ('(?:s|re|ve|ll|d|m)|n't|[.,:;!?%]+|[)\]}])(?![\w'])", re.IGNORECASE), r"\1"),
    (re.compile(r"(?<!\S)([(\[{$#]) "), r"\1"),
    (re.compile(r"(?<=s) '(?= )"), "'"),
]


def as_sentences(captions: Iterable[str]) -> list[str]:
    """Each on one line. If the collection came tokenised, as in "a dog 's bone .", it is joined."""
    lines = [" ".join(caption.split()) for caption in captions]
    detached, attached = (sum(bool(p.search(s)) for s in lines) for p in (_DETACHED, _ATTACHED))
    if detached <= attached:
        return lines
    text = "\n".join(lines)
    for pattern, joined in _JOINS:
        text = pattern.sub(joined, text)
    return text.split("\n")
