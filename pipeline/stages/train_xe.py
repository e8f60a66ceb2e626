"""Train a new model by cross-entropy, and keep its best epoch on validation."""

import logging

import numpy as np
import torch

from kgcap.decoding.settings import Decoding
from kgcap.errors import MixedRuns
from kgcap.features.store import RegionFile
from kgcap.knowledge.prior import Knowledge
from kgcap.models.folder import TrainedModel
from kgcap.models.interface import CaptionModel, TextStatistics
from kgcap.models.registry import build_model, find_architecture
from kgcap.runtime import ranks
from kgcap.runtime.devices import pick_device
from kgcap.storage.arrays import read_arrays
from kgcap.text.corpus import Corpus
from kgcap.text.coverage import choose_max_length, cut_off_share, unknown_share
from kgcap.text.vocabulary import Vocabulary
from kgcap.training.schedule import Schedule
from kgcap.training.xe import xe_phase

from ..config import paths
from ..config.params import Model, Params
from .shared.phases import train

log = logging.getLogger(__name__)
_WORTH_A_WARNING = 0.1


def run(params: Params) -> None:
    torch.manual_seed(params.seed + ranks.rank())
    vocabulary, knowledge = Vocabulary.load(paths.VOCABULARY), Knowledge.load(paths.KNOWLEDGE)
    with RegionFile(paths.features("train")) as file:
        features, network = file.settings, _new_network(params, vocabulary, file.shape[-1])
    model = TrainedModel(
        params.model.architecture,
        network,
        vocabulary,
        knowledge,
        params.knowledge_weight,
        features,
        validation={},
        decoding=Decoding(**params.validation.model_dump()),
    )
    schedule = Schedule(seed=params.seed, **params.xe.model_dump())
    train(model, xe_phase(model.with_knowledge()), schedule, params)


def _new_network(params: Params, vocabulary: Vocabulary, feature_width: int) -> CaptionModel:
    settings, origin = params.model, vocabulary.origin
    corpus = Corpus.load(paths.tokens("train"), origin)
    embeddings = read_arrays(paths.EMBEDDINGS, origin)["embeddings"]
    if (width := embeddings.shape[1]) != settings.width:
        raise MixedRuns(f"{paths.EMBEDDINGS} is {width} wide, and model.width is {settings.width}")
    tfidf = read_arrays(paths.WORD_WEIGHTS, origin)["weights"]
    counts = np.bincount(corpus.ids, minlength=len(vocabulary))[: len(vocabulary)]

    architecture = find_architecture(settings.architecture, paths.located)
    sizes = {
        "feature_width": feature_width,
        "max_length": _max_length(settings, corpus, vocabulary),
    }
    network = build_model(architecture, vocabulary, settings.model_dump() | sizes, settings.options)
    network.start_from(TextStatistics(*map(torch.from_numpy, (embeddings, tfidf, counts))))
    return network.to(pick_device())


def _max_length(settings: Model, corpus: Corpus, vocabulary: Vocabulary) -> int:
    """It also says how much of the captions the model will not learn."""
    unit = vocabulary.unit
    key = "max_length" if unit == "word" else "max_characters"
    setting = getattr(settings, key)
    limit: int = choose_max_length(corpus, unit) if setting == "auto" else setting
    losses = [
        (
            unknown_share(corpus, vocabulary),
            "become <unk>",
            "Lower text.min_count, or raise text.vocabulary_size",
        ),
        (cut_off_share(corpus, limit), f"are cut off, at {key} {limit}", f"Raise model.{key}"),
    ]
    for share, fate, advice in losses if ranks.rank() == 0 else ():
        message = f"{share:.1%} of the training {unit}s {fate}"
        if share > _WORTH_A_WARNING:
            log.warning("%s. %s.", message, advice)
        else:
            log.info(message)
    return limit
