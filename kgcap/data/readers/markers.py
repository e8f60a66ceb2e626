"""The start and end markers that other toolkits leave on captions."""

import re

_MARKER = (
    r"(?:</?(?:start|end|s|sos|eos|bos|pad)>|\[(?:start|end|cls|sep|sos|eos|bos|pad)\]"
    r"|<\|\w+\|>|<end_of_\w+>|\b(?:start|end)seq\b)"
)
_AT_THE_ENDS = re.compile(rf"^\s*(?:{_MARKER}\s*)+|(?<!\s)(?:\s*+{_MARKER})++\s*$", re.IGNORECASE)


def may_have_markers(text: str) -> bool:
    return "<" in text or "[" in text or "seq" in text or "SEQ" in text


def without_markers(caption: str) -> str:
    return _AT_THE_ENDS.sub("", caption) if may_have_markers(caption) else caption
