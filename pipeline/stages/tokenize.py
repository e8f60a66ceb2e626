"""Build the vocabulary from the training captions, and turn captions into token ids."""

import logging
from pathlib import Path

from kgcap.data.formats import read_captions
from kgcap.data.photo import Photo
from kgcap.errors import KgcapError, some
from kgcap.text.corpus import Corpus, tokens_origin
from kgcap.text.coverage import choose_min_count, unknown_share
from kgcap.text.identifying import check_language, check_script
from kgcap.text.languages import tokenize
from kgcap.text.sentences import as_sentences
from kgcap.text.vocabulary import Unit, Vocabulary, commonest

from ..config import paths
from ..config.params import Params, Text

log = logging.getLogger(__name__)
_Tokenized = list[list[tuple[str, list[str]]]]
"""Each photo's captions, with their tokens."""


def run(params: Params) -> None:
    text, translated = params.text, bool(params.translate.model)
    photos = {split: _read(split, text, translated) for split in ("train", "val")}
    tokens = {split: _tokenize(photos[split], text, text.unit) for split in photos}
    vocabulary = words = _vocabulary(tokens["train"], text, text.unit)
    if text.unit == "char":
        words = _vocabulary(_tokenize(photos["train"], text, "word"), text, "word")
    if params.model.start_from:
        vocabulary = _after_earlier_words(vocabulary, paths.located(params.model.start_from))
    vocabulary.save(paths.VOCABULARY)
    words.save(paths.WORDS)
    for split, captions in tokens.items():
        origin = tokens_origin(vocabulary, [photo.name for photo in photos[split]])
        lines = as_sentences(text for own in captions for text, _ in own)
        corpus = Corpus.encode([[words for _, words in own] for own in captions], vocabulary, lines)
        corpus.save(paths.tokens(split), origin)
        if params.model.architecture != "vlm":  # Which spells any word.
            share = unknown_share(corpus, vocabulary)
            log.info("%s: %.1f%% of the %ss become <unk>", split, 100 * share, text.unit)


def _after_earlier_words(vocabulary: Vocabulary, model: Path) -> Vocabulary:
    """So that the earlier model's words keep their ids, and none is forgotten."""
    earlier = Vocabulary.load(model / "vocabulary.json")
    if (earlier.language, earlier.unit) != (vocabulary.language, vocabulary.unit):
        raise KgcapError(
            f"{model} has text.language {earlier.language} and text.unit {earlier.unit}. "
            "Use those, or set model.start_from to null."
        )
    words = dict.fromkeys(earlier.words + vocabulary.words)
    return Vocabulary(list(words), earlier.language, earlier.unit)


def _read(split: str, text: Text, translated: bool) -> list[Photo]:
    photos = read_captions(source := paths.captions(split, translated))
    check = check_language if split == "train" else check_script
    check(photos, text.language, str(source), "text.language")
    return photos


def _tokenize(photos: list[Photo], text: Text, unit: Unit) -> _Tokenized:
    pairs = (
        zip(p.captions, tokenize(p.captions, text.language, unit), strict=True) for p in photos
    )
    tokenized = [[(caption, words) for caption, words in own if words] for own in pairs]
    if wordless := [photo.name for photo, kept in zip(photos, tokenized, strict=True) if not kept]:
        raise KgcapError(
            f"No caption of {some(wordless)} holds a word. "
            "Caption those photos in the file that data.captions names, or take them out."
        )
    if empty := sum(len(photo.captions) for photo in photos) - sum(map(len, tokenized)):
        log.warning("Left out %d captions that hold no word", empty)
    return tokenized


def _vocabulary(photos: _Tokenized, text: Text, unit: Unit) -> Vocabulary:
    captions, most = [words for own in photos for _, words in own], text.vocabulary_size
    min_count = choose_min_count(captions, most) if text.min_count == "auto" else text.min_count
    tokens = commonest(captions, most, min_count)
    if len(tokens) < 2:
        raise KgcapError(
            f"Hardly any word occurs {min_count} times in the training captions. "
            "Lower text.min_count, or add captions."
            if min_count > 1
            else f"The vocabulary has one {unit}. Add captions, or raise text.vocabulary_size."
        )
    full = ", which is all that text.vocabulary_size allows" if len(tokens) == most else ""
    log.info("%d %ss in the vocabulary, at min_count %d%s", len(tokens), unit, min_count, full)
    return Vocabulary(tokens, text.language, unit)
