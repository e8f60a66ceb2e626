"""Train a new model by cross-entropy, and keep its best epoch on validation."""

import logging

import torch

from kgcap.errors import MixedRuns
from kgcap.features.store import RegionFile
from kgcap.knowledge.prior import Knowledge
from kgcap.models.folder import TrainedModel
from kgcap.models.interface import CaptionModel, ModelConfig
from kgcap.models.registry import build_model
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
    model = TrainedModel(network, vocabulary, knowledge, features, {}, params.validation.beam_size)
    train(model, xe_phase(network), Schedule(seed=params.seed, **params.xe.model_dump()), params)


def _new_network(params: Params, vocabulary: Vocabulary, feature_width: int) -> CaptionModel:
    settings, origin = params.model, vocabulary.origin
    corpus = Corpus.load(paths.tokens("train"), origin)
    config = ModelConfig(
        vocabulary_size=len(vocabulary),
        feature_width=feature_width,
        knowledge_weight=params.knowledge_weight,
        max_length=_max_length(settings, corpus, vocabulary),
        **settings.model_dump(exclude={"max_length", "max_characters"}),
    )
    embeddings = torch.from_numpy(read_arrays(paths.EMBEDDINGS, origin)["embeddings"])
    if (width := embeddings.shape[1]) != config.width:
        raise MixedRuns(f"{paths.EMBEDDINGS} is {width} wide, and model.width is {config.width}")
    weights = torch.from_numpy(read_arrays(paths.WORD_WEIGHTS, origin)["weights"])
    ids = torch.from_numpy(corpus.ids)
    network = build_model(config)
    network.start_from(embeddings, weights, ids.bincount(minlength=len(vocabulary)))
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
    for share, fate, cure in losses if ranks.rank() == 0 else ():
        message = f"{share:.1%} of the training {unit}s {fate}"
        if share > _WORTH_A_WARNING:
            log.warning("%s. %s.", message, cure)
        else:
            log.info(message)
    return limit
