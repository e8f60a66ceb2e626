"""Writing tokens as a caption. It needs no tokeniser, so captioning does not wait for one."""

import re
from collections.abc import Iterable

from kgcap.text.scripts import has_chinese
from kgcap.text.vocabulary import Language, Vocabulary

BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_WRITTEN = {token: bracket for bracket, token in BRACKETS.items()}


def caption_text(ids: Iterable[int], vocabulary: Vocabulary) -> str:
    return join_tokens(vocabulary.decode(ids), vocabulary.language)


def join_tokens(tokens: Iterable[str], language: Language) -> str:
    return _join_english(tokens) if language == "en" else _join_chinese(tokens)


def _join_english(tokens: Iterable[str]) -> str:
    """So that the tokeniser takes the caption back to the same tokens."""
    text = " ".join(_WRITTEN.get(token, token) for token in tokens)
    return re.sub(r"(?<!\S)([a-z]+) ('(?:s|re|ve|ll|d|m)|n't)(?!\S)", r"\1\2", text)


def _join_chinese(tokens: Iterable[str]) -> str:
    """With no spaces, but between two Latin words or numbers, which would otherwise be one."""
    text = ""
    for token in tokens:
        is_apart = text and not has_chinese(text[-1] + token[0])
        text += f" {token}" if is_apart else token
    return text
