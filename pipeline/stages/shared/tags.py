"""Giving a trained model its tags, which only decoding uses."""

import random

from kgcap.data.formats import read_captions
from kgcap.decoding.tag_guide import PhotoReader
from kgcap.features.store import RegionFile
from kgcap.knowledge.concepts import read_concepts
from kgcap.knowledge.tag_building import (
    BACKGROUND_PHOTOS,
    build_tag_set,
    with_concepts,
    with_habits,
)
from kgcap.knowledge.tag_set import TagSet, TagSettings
from kgcap.knowledge.tagging import DOUBT
from kgcap.models.folder import TrainedModel
from kgcap.text.languages import tokenize
from kgcap.vision.matching import Matcher

from ...config import paths
from ...config.params import Params


def tag_set_for(model: TrainedModel, tagger: str, params: Params) -> TagSet:
    knowledge, device, language = params.knowledge, model.network.device, model.vocabulary.language
    matcher = Matcher(tagger, device, None, paths.located, "tagger")
    choices = knowledge.model_dump(include={"tags", "weighting", "reasoning"})
    settings = TagSettings(tagger, matcher.weights, doubt=DOUBT[language], **choices)
    photos = read_captions(paths.captions("train", bool(params.translate.model)))
    texts = (caption for photo in photos for caption in photo.captions)
    words = tokenize(texts, language, "word")

    rows = sorted(random.Random(0).sample(range(len(photos)), min(len(photos), BACKGROUND_PHOTOS)))
    files = [paths.located(params.data.images) / photos[row].name for row in rows]
    with RegionFile(paths.features("train")) as train:
        see = PhotoReader(settings, model.features, device, paths.located)
        background = see(files, train.features(rows))
    tag_set = build_tag_set(settings, matcher, words, language, background)
    if knowledge.tags and knowledge.weighting:
        described = [tokenize(photos[row].captions, language, "word") for row in rows]
        tag_set = with_habits(tag_set, matcher, described)
    if knowledge.concepts:
        return with_concepts(tag_set, read_concepts(paths.located(knowledge.concepts)), matcher)
    return tag_set
