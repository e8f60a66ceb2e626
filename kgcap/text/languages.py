"""Splitting captions in any language. Each one's library loads only if used."""

from collections.abc import Iterable

from kgcap.text.vocabulary import UNSPACED, Language, Unit


def tokenize(captions: Iterable[str], language: Language, unit: Unit) -> list[list[str]]:
    """Only Chinese has a choice of unit."""
    if language == "en":
        from kgcap.text import english

        return english.tokenize(captions)
    if language == "zh":
        from kgcap.text import chinese

        return list(map(chinese.words if unit == "word" else chinese.characters, captions))
    from kgcap.text import segmenting

    if language in UNSPACED:
        return [segmenting.characters(caption, language) for caption in captions]
    return list(map(segmenting.words, captions))


def units_of(language: Language) -> tuple[Unit, ...]:
    """Those that it can be split into, the usual one first."""
    return (
        ("word", "char") if language == "zh" else ("char",) if language in UNSPACED else ("word",)
    )
