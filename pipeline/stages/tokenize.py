"""Build the vocabulary from the training captions, and turn captions into token ids."""

import logging
from itertools import chain

from kgcap.captions.formats import read_captions
from kgcap.errors import KgcapError, some
from kgcap.text.corpus import Corpus
from kgcap.text.english import tokenize
from kgcap.text.vocabulary import Vocabulary

from .. import paths
from ..params import Params

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    photos = {split: _tokenized_photos(split) for split in ("train", "val")}
    vocabulary = Vocabulary.from_captions(
        chain.from_iterable(photos["train"]), params.text.vocabulary_size, params.text.min_count
    )
    if len(vocabulary.words) < 2:
        raise KgcapError(
            f"Hardly any word occurs {params.text.min_count} times in the training captions. "
            "Lower text.min_count, or add captions."
        )
    log.info("%d words in the vocabulary", len(vocabulary.words))
    vocabulary.save(paths.VOCABULARY)
    for split, captions in photos.items():
        Corpus.encode(captions, vocabulary).save(paths.tokens(split))


def _tokenized_photos(split: str) -> list[list[list[str]]]:
    photos = read_captions(paths.captions(split))
    tokenized = [list(filter(None, tokenize(photo.captions))) for photo in photos]
    if wordless := [photo.name for photo, kept in zip(photos, tokenized, strict=True) if not kept]:
        raise KgcapError(
            f"No caption of {some(wordless)} holds a word. "
            "Caption those photos in the file that data.captions names, or take them out."
        )
    if empty := sum(len(photo.captions) for photo in photos) - sum(map(len, tokenized)):
        log.warning("%s: left out %d captions that hold no word", split, empty)
    return tokenized
