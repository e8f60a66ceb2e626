"""Train a new model by cross-entropy, and keep its best epoch on validation."""

from functools import partial

import torch

from kgcap import ranks
from kgcap.arrays import read_arrays
from kgcap.knowledge.prior import Knowledge
from kgcap.models.architectures import build_model
from kgcap.models.folder import TrainedModel
from kgcap.models.interface import CaptionModel, ModelConfig
from kgcap.text.vocabulary import Vocabulary
from kgcap.training.examples import Examples
from kgcap.training.loop import Schedule, keep_best_epoch
from kgcap.training.validation import validation_scores
from kgcap.training.xe import xe_epochs

from .. import paths
from ..params import Params
from ..training import curves, open_examples, speedups


def run(params: Params) -> None:
    torch.manual_seed(params.seed + ranks.rank())
    xe, compute = params.xe, params.compute
    schedule = Schedule(seed=params.seed, **xe.model_dump(exclude={"monitor", "patience"}))
    vocabulary, knowledge = Vocabulary.load(paths.VOCABULARY), Knowledge.load(paths.KNOWLEDGE)
    with (
        open_examples("train", knowledge, vocabulary, compute) as train,
        open_examples("val", knowledge, vocabulary, compute) as val,
        curves("xe") as record,
    ):
        network = _new_network(params, vocabulary, train)
        epochs = xe_epochs(network, train, schedule, speedups(compute))
        validate = partial(validation_scores, val, params.validation.beam_size)
        best = keep_best_epoch(network, epochs, validate, xe.monitor, xe.patience, record)
    if ranks.rank() == 0:
        features, beam_size = train.inputs.regions.settings, params.validation.beam_size
        model = TrainedModel(network, vocabulary, knowledge, features, best, beam_size)
        model.save(paths.model("xe"))


def _new_network(params: Params, vocabulary: Vocabulary, train: Examples) -> CaptionModel:
    settings = params.model
    config = ModelConfig(
        vocabulary_size=len(vocabulary),
        feature_width=train.inputs.regions.shape[-1],
        knowledge_weight=params.knowledge_weight,
        max_length=settings.max_length if vocabulary.unit == "word" else settings.max_characters,
        **settings.model_dump(exclude={"max_length", "max_characters"}),
    )
    network = build_model(config)
    network.start_from(
        torch.from_numpy(read_arrays(paths.EMBEDDINGS)["embeddings"]),
        torch.from_numpy(read_arrays(paths.WORD_WEIGHTS)["weights"]),
        torch.from_numpy(train.references.ids).bincount(minlength=len(vocabulary)),
    )
    return network.to(train.inputs.device)
