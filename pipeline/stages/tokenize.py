"""Build the vocabulary from the training captions, and turn captions into token ids."""

import logging
from itertools import chain

from kgcap.data.formats import read_captions
from kgcap.data.photo import Photo
from kgcap.errors import KgcapError, some
from kgcap.text.corpus import Corpus, tokens_origin
from kgcap.text.coverage import choose_min_count, unknown_share
from kgcap.text.languages import check_language, tokenize
from kgcap.text.vocabulary import Unit, Vocabulary, commonest

from ..config import paths
from ..config.params import Params, Text

log = logging.getLogger(__name__)
_Tokenized = list[list[list[str]]]


def run(params: Params) -> None:
    text, translated = params.text, bool(params.translate.model)
    photos = {split: _read(split, text, translated) for split in ("train", "val")}
    tokens = {split: _tokenize(photos[split], text, text.unit) for split in photos}
    vocabulary = words = _vocabulary(tokens["train"], text, text.unit)
    if text.unit == "char":
        words = _vocabulary(_tokenize(photos["train"], text, "word"), text, "word")
    vocabulary.save(paths.VOCABULARY)
    words.save(paths.WORDS)
    for split, captions in tokens.items():
        origin = tokens_origin(vocabulary, [photo.name for photo in photos[split]])
        corpus = Corpus.encode(captions, vocabulary)
        corpus.save(paths.tokens(split), origin)
        share = unknown_share(corpus, vocabulary)
        log.info("%s: %.1f%% of the %ss become <unk>", split, 100 * share, text.unit)


def _read(split: str, text: Text, translated: bool) -> list[Photo]:
    photos = read_captions(source := paths.captions(split, translated))
    check_language(photos, text.language, str(source), "text.language")
    return photos


def _tokenize(photos: list[Photo], text: Text, unit: Unit) -> _Tokenized:
    tokenized = [list(filter(None, tokenize(p.captions, text.language, unit))) for p in photos]
    if wordless := [photo.name for photo, kept in zip(photos, tokenized, strict=True) if not kept]:
        raise KgcapError(
            f"No caption of {some(wordless)} holds a word. "
            "Caption those photos in the file that data.captions names, or take them out."
        )
    if empty := sum(len(photo.captions) for photo in photos) - sum(map(len, tokenized)):
        log.warning("Left out %d captions that hold no word", empty)
    return tokenized


def _vocabulary(photos: _Tokenized, text: Text, unit: Unit) -> Vocabulary:
    captions, most = list(chain.from_iterable(photos)), text.vocabulary_size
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
