"""Writing tokens as a caption. It needs no tokeniser, so captioning does not wait for one."""

import re
from collections.abc import Iterable

from kgcap.text.scripts import HAN
from kgcap.text.vocabulary import UNSPACED, Language, Vocabulary

BRACKETS = {"(": "-lrb-", ")": "-rrb-", "[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
# Then Thai, Lao, Tibetan, Burmese, Khmer and kana.
_UNSPACED_LETTER = re.compile(f"[{HAN}\u0e00-\u109f\u1780-\u17ff\u3005\u3041-\u30ff]")
_WRITTEN = {token: bracket for bracket, token in BRACKETS.items()}


def caption_text(ids: Iterable[int], vocabulary: Vocabulary) -> str:
    return join_tokens(vocabulary.decode(ids), vocabulary.language)


def join_tokens(tokens: Iterable[str], language: Language) -> str:
    if language == "zh" or language in UNSPACED:
        return _join_unspaced(tokens)
    return _join_english(tokens) if language == "en" else " ".join(tokens)


def _join_english(tokens: Iterable[str]) -> str:
    """So that the tokeniser takes the caption back to the same tokens."""
    text = " ".join(_WRITTEN.get(token, token) for token in tokens)
    return re.sub(r"(?<!\S)([a-z]+) ('(?:s|re|ve|ll|d|m)|n't)(?!\S)", r"\1\2", text)


def _join_unspaced(tokens: Iterable[str]) -> str:
    """With no spaces, but between two Latin words or numbers, which would otherwise be one."""
    text = ""
    for token in tokens:
        is_apart = text and not _UNSPACED_LETTER.search(text[-1] + token[0])
        text += f" {token}" if is_apart else token
    return text
