"""Train a new model by cross-entropy, and keep its best epoch on validation."""

import torch

from kgcap import ranks
from kgcap.arrays import read_arrays
from kgcap.devices import pick_device
from kgcap.errors import MixedRuns
from kgcap.knowledge.prior import Knowledge
from kgcap.models.architectures import build_model
from kgcap.models.folder import TrainedModel
from kgcap.models.interface import CaptionModel, ModelConfig
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import Vocabulary
from kgcap.training.schedule import Schedule
from kgcap.training.xe import xe_phase
from kgcap.vision.store import RegionFile

from .. import paths
from ..params import Params
from ..training import train


def run(params: Params) -> None:
    torch.manual_seed(params.seed + ranks.rank())
    vocabulary, knowledge = Vocabulary.load(paths.VOCABULARY), Knowledge.load(paths.KNOWLEDGE)
    with RegionFile(paths.features("train")) as file:
        features, network = file.settings, _new_network(params, vocabulary, file.shape[-1])
    model = TrainedModel(network, vocabulary, knowledge, features, {}, params.validation.beam_size)
    train(model, xe_phase(network), Schedule(seed=params.seed, **params.xe.model_dump()), params)


def _new_network(params: Params, vocabulary: Vocabulary, feature_width: int) -> CaptionModel:
    settings = params.model
    config = ModelConfig(
        vocabulary_size=len(vocabulary),
        feature_width=feature_width,
        knowledge_weight=params.knowledge_weight,
        max_length=settings.max_length if vocabulary.unit == "word" else settings.max_characters,
        **settings.model_dump(exclude={"max_length", "max_characters"}),
    )
    origin = vocabulary.origin
    embeddings = torch.from_numpy(read_arrays(paths.EMBEDDINGS, origin)["embeddings"])
    if (width := embeddings.shape[1]) != config.width:
        raise MixedRuns(f"{paths.EMBEDDINGS} is {width} wide, and model.width is {config.width}")
    weights = torch.from_numpy(read_arrays(paths.WORD_WEIGHTS, origin)["weights"])
    ids = torch.from_numpy(Corpus.load(paths.tokens("train"), origin).ids)
    network = build_model(config)
    network.start_from(embeddings, weights, ids.bincount(minlength=len(vocabulary)))
    return network.to(pick_device())
