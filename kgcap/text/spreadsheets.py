"""Keeping text from being taken for a formula."""

FORMULA_STARTS = ("=", "+", "-", "@")


def as_text_cell(text: str) -> str:
    return "'" * text.startswith(FORMULA_STARTS) + text
