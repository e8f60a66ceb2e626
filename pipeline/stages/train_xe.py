"""Train a new model by cross-entropy, and keep its best epoch on validation."""

import logging

import numpy as np
import torch

from kgcap.data.seen import SEEN
from kgcap.decoding.settings import Decoding
from kgcap.errors import MixedRuns
from kgcap.features.store import RegionFile
from kgcap.knowledge.prior import Knowledge
from kgcap.models.base_model import BaseModel
from kgcap.models.continuing import take_weights
from kgcap.models.folder import TrainedModel
from kgcap.models.interface import CaptionModel, TextStatistics
from kgcap.models.registry import build_model, find_architecture
from kgcap.models.tokenizer import Tokenizer
from kgcap.runtime import ranks
from kgcap.runtime.devices import pick_device
from kgcap.storage.arrays import read_arrays
from kgcap.text.corpus import Corpus
from kgcap.text.coverage import choose_epochs, choose_max_length, cut_off_share, unknown_share
from kgcap.text.vocabulary import Vocabulary
from kgcap.training.schedule import Schedule
from kgcap.training.xe import xe_phase

from ..config import paths
from ..config.params import Model, Params
from .shared.models import load_model
from .shared.phases import train

log = logging.getLogger(__name__)
_WORTH_A_WARNING = 0.1


def run(params: Params) -> None:
    torch.manual_seed(params.seed + ranks.rank())
    vocabulary, knowledge = Vocabulary.load(paths.VOCABULARY), Knowledge.load(paths.KNOWLEDGE)
    corpus = Corpus.load(paths.tokens("train"), vocabulary.origin)
    with RegionFile(paths.features("train")) as file:
        features, network = file.settings, _new_network(params, vocabulary, corpus, file)
    model = TrainedModel(
        params.model.architecture,
        network,
        vocabulary,
        knowledge,
        params.lambda_in_training,
        features,
        validation={},
        decoding=Decoding(**params.validation.model_dump()),
        seen=read_arrays(paths.SEEN)[SEEN],
    )
    if source := params.model.start_from:
        take_weights(model, load_model(paths.located(source), network.device, params), str(source))
    settings = params.xe.model_dump()
    if settings["epochs"] == "auto":
        settings["epochs"] = choose_epochs(len(corpus.caption_starts) - 1)
    train(model, xe_phase(model.with_knowledge()), Schedule(seed=params.seed, **settings), params)


def _new_network(
    params: Params, vocabulary: Vocabulary, corpus: Corpus, features: RegionFile
) -> CaptionModel:
    settings, base = params.model, BaseModel(features.settings, paths.located)
    architecture = find_architecture(settings.architecture, paths.located)
    tokenizer = architecture.tokenizer_for(vocabulary, base)
    sizes = {
        "feature_width": features.shape[-1],
        "max_length": _max_length(settings, corpus, vocabulary, tokenizer),
    }
    network = build_model(
        architecture, vocabulary, settings.model_dump() | sizes, settings.options, base
    )
    if settings.architecture != "vlm":
        network.start_from(_text_statistics(vocabulary, corpus, settings.width))
    return network.to(pick_device())


def _text_statistics(vocabulary: Vocabulary, corpus: Corpus, width: int) -> TextStatistics:
    embeddings = read_arrays(paths.EMBEDDINGS, vocabulary.origin)["embeddings"]
    if (found := embeddings.shape[1]) != width:
        raise MixedRuns(f"{paths.EMBEDDINGS} is {found} wide, and model.width is {width}")
    tfidf = read_arrays(paths.WORD_WEIGHTS, vocabulary.origin)["weights"]
    counts = np.bincount(corpus.ids[corpus.ids < len(vocabulary)], minlength=len(vocabulary))
    return TextStatistics(*map(torch.from_numpy, (embeddings, tfidf, counts)))


def _max_length(
    settings: Model, words: Corpus, vocabulary: Vocabulary, tokenizer: Tokenizer
) -> int:
    """It also says how much of the captions the model will not learn."""
    unit, captions = tokenizer.unit, tokenizer.encode(words)
    key = "max_characters" if unit == "char" else "max_length"
    setting = getattr(settings, key)
    limit: int = choose_max_length(captions, unit) if setting == "auto" else setting
    losses = [
        (
            0.0 if unit == "token" else unknown_share(words, vocabulary),
            "become <unk>",
            "Lower text.min_count, or raise text.vocabulary_size",
        ),
        (cut_off_share(captions, limit), f"are cut off, at {key} {limit}", f"Raise model.{key}"),
    ]
    for share, fate, advice in losses if ranks.rank() == 0 else ():
        message = f"{share:.1%} of the training {unit}s {fate}"
        if share > _WORTH_A_WARNING:
            log.warning("%s. %s.", message, advice)
        else:
            log.info(message)
    return limit
