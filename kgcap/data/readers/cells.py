"""The captions in a cell, which may be a list, or a list that a program wrote out as text."""

import ast
import json
import re
import warnings
from contextlib import suppress

from kgcap.data.readers.reading import Fault, as_caption

_STRING = re.compile(r"""u?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
# NumPy writes no commas, so Python would read its strings as one.
_STRINGS = re.compile(rf"[\[({{]\s*(?:{_STRING.pattern}\s*+,?+\s*+)*[\])}}]")
_TEXT_KEYS = ("text", "caption", "raw", "sentence")


def captions_in(cell: object) -> list[str]:
    if isinstance(cell, str) and cell.startswith(("[", "{", "('", '("')):
        cell = _parsed(cell)
    if isinstance(cell, str):
        if cell.startswith(("'=", "'+", "'-", "'@")):  # How a spreadsheet is told that it is text.
            cell = cell[1:]
        return [as_caption(cell)] if cell.strip() else []
    if isinstance(cell, list | tuple):
        return [caption for part in cell for caption in captions_in(part)]
    if isinstance(cell, dict):
        if len(keys := [key for key in _TEXT_KEYS if key in cell]) != 1:
            raise Fault(f"has {cell!r:.60} for a caption. Put just the caption's text there.")
        return captions_in(cell[keys[0]])
    return [] if cell is None else [as_caption(cell)]


def _parsed(text: str) -> object:
    """What JSON or Python wrote. Anything else, such as "[Untitled] A dog", stays text."""
    with suppress(ValueError, RecursionError):
        if '"' in text or not text.strip("[] "):
            return json.loads(text)
    unparsed = suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError)
    with unparsed, warnings.catch_warnings(action="ignore"):
        if _STRINGS.fullmatch(text):
            return list(map(ast.literal_eval, _STRING.findall(text)))
        if "'" in text:
            return ast.literal_eval(text)
    if text.startswith(("['", '["')) and text.endswith("..."):
        raise Fault("has a list that was cut short. Write the table again, with whole cells.")
    return text
