"""Splitting captions in either language. Each one's library loads only if used."""

from collections.abc import Iterable

from kgcap.data.photo import Photo
from kgcap.errors import KgcapError
from kgcap.text.scripts import has_chinese, is_mostly_chinese
from kgcap.text.vocabulary import Language, Unit


def tokenize(captions: Iterable[str], language: Language, unit: Unit) -> list[list[str]]:
    if language == "en":
        from kgcap.text import english

        return english.tokenize(captions)
    from kgcap.text import chinese

    return list(map(chinese.words if unit == "word" else chinese.characters, captions))


def check_language(photos: Iterable[Photo], language: Language, source: str, setting: str) -> None:
    """Refuse text of the other language: split as English, a Chinese sentence is one word."""
    pairs = [(photo.name, caption) for photo in photos for caption in photo.captions]
    if language == "en":
        foreign = [pair for pair in pairs if is_mostly_chinese(pair[1])]
    else:
        foreign = [pair for pair in pairs if not has_chinese(pair[1])]
    # Machine translators leave the odd caption in English.
    if len(foreign) > (0 if language == "en" else len(pairs) / 2):
        (name, caption), other = foreign[0], "zh" if language == "en" else "en"
        raise KgcapError(
            f"{setting} is {language}, but {len(foreign)} of {len(pairs)} captions in {source} are "
            f"{'' if other == 'zh' else 'not '}Chinese, such as that of {name}: {caption[:60]!r}. "
            f"Set {setting} to {other}, or replace those captions."
        )
