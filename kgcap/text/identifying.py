"""Telling which language captions are in, and refusing them under another's name."""

from collections.abc import Iterable, Sequence

from kgcap.data.photo import Photo
from kgcap.errors import KgcapError
from kgcap.text.scripts import has_chinese, has_kana, is_mostly_chinese
from kgcap.text.vocabulary import UNSPACED, Language

_SAMPLE = 200
_ENGLISH = frozenset(["the", "and", "with", "are"])
_ODDS_AGAINST_ENGLISH = 300  # A few short captions, or lists of tags, are near to many languages.
_NOT_LANGUAGES = ("zxx", "pcm")  # No text at all, and a creole that short English resembles.


def identify(captions: Iterable[str]) -> Language:
    """The ISO 639 code. It is en unless the captions clearly say otherwise."""
    distinct = list(dict.fromkeys(captions))
    sample = distinct[:: len(distinct) // _SAMPLE + 1]
    if sum(map(has_kana, sample)) > len(sample) / 2:
        return "ja"
    if sum(map(is_mostly_chinese, sample)) > len(sample) / 2:
        return "zh"
    return "en" if _is_plainly_english(sample) else _likeliest(" ".join(sample).lower())


def language_name(language: Language) -> str:
    names = {"en": "English", "zh": "Chinese"} | UNSPACED
    return names.get(language, f"the language {language}")


def check_language(photos: Iterable[Photo], language: Language, source: str, setting: str) -> None:
    """Related languages are hard to tell apart, and are treated alike, so those pass."""
    check_script(photos := list(photos), language, source, setting)
    found = identify(captions := [caption for photo in photos for caption in photo.captions])
    is_other_kind = {found, language} & {"en", *UNSPACED} and found != language
    if is_other_kind and (found != "en" or _is_plainly_english(captions[:_SAMPLE])):
        raise KgcapError(
            f"{setting} is {language}, but the captions in {source} are in {language_name(found)}, "
            f"such as {captions[0][:60]!r}. Set {setting} to {found}."
        )


def check_script(photos: Iterable[Photo], language: Language, source: str, setting: str) -> None:
    """Split as English, a Chinese sentence is one word. This is sure even of a few captions."""
    pairs = [(photo.name, caption) for photo in photos for caption in photo.captions]
    if language == "zh":
        foreign = [pair for pair in pairs if not has_chinese(pair[1]) or has_kana(pair[1])]
    else:
        foreign = [p for p in pairs if language not in UNSPACED and is_mostly_chinese(p[1])]
    # Machine translators leave the odd caption in English.
    if len(foreign) > (len(pairs) / 2 if language == "zh" else 0):
        (name, caption), other = foreign[0], identify(text for _, text in foreign)
        raise KgcapError(
            f"{setting} is {language}, but {len(foreign)} of {len(pairs)} captions in {source} are "
            f"in {language_name(other)}, such as that of {name}: {caption[:60]!r}. "
            f"Set {setting} to {other}, or replace those captions."
        )


def _is_plainly_english(captions: Sequence[str]) -> bool:
    """This saves the second that the identifier takes to load."""
    words = " ".join(captions).lower().split()
    return sum(word in _ENGLISH for word in words) > 0.03 * len(words)


def _likeliest(text: str) -> Language:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    ranked = dict(LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True).rank(text))
    best = max(ranked, key=ranked.__getitem__)
    is_clear = ranked[best] > _ODDS_AGAINST_ENGLISH * ranked["en"]
    return best if is_clear and best not in _NOT_LANGUAGES else "en"
