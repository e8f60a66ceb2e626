"""Find each class's words and p_k, and each photo's objects. A photo's words are its objects'."""

import logging

import numpy as np

from kgcap.features.store import RegionFile
from kgcap.knowledge.prior import Knowledge, RelatedWord
from kgcap.knowledge.retrieval import in_vocabulary, related_words
from kgcap.storage.files import write_json
from kgcap.text.vocabulary import Vocabulary

from ..config import paths
from ..config.params import Params

log = logging.getLogger(__name__)


def run(params: Params) -> None:
    with RegionFile(paths.features("train")) as regions:
        words, trained_on = _words_of(regions.class_names), regions.settings
    knowledge = Knowledge(words, params.knowledge.objects, params.knowledge.min_score)
    knowledge.save(paths.KNOWLEDGE)

    for split in paths.SPLITS:
        with RegionFile(paths.features(split)) as regions:
            regions.check_weights(trained_on)  # Here, so that the test split fails before training.
            class_names = np.array(regions.class_names, object)
            objects = {
                name: knowledge.top_objects(class_names[classes].tolist(), scores.tolist())
                for name, classes, scores in zip(regions.names, *regions.detections(), strict=True)
            }
        write_json(paths.objects(split), objects)
        informed = sum(any(words[name] for name in found) for found in objects.values())
        log.info(
            "%s: %d of %d photos have objects with related words", split, informed, len(objects)
        )


def _words_of(classes: list[str]) -> dict[str, list[RelatedWord]]:
    vocabulary = Vocabulary.load(paths.VOCABULARY)
    if vocabulary.language == "en":
        return in_vocabulary(related_words(classes, paths.CONCEPTNET), vocabulary.words)
    from kgcap.knowledge import chinese_retrieval as chinese

    # Only words that the captions use: a dictionary's rare ones would boost every character.
    related = chinese.chinese_words(classes, paths.CONCEPTNET)
    words = chinese.among(related, Vocabulary.load(paths.WORDS).words)
    if vocabulary.unit == "char":
        return chinese.among(chinese.by_character(words), vocabulary.words)
    return words
