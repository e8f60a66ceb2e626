"""Train a new model by cross-entropy, and keep its best epoch on validation."""

import torch

from kgcap.arrays import read_arrays
from kgcap.devices import pick_device
from kgcap.knowledge.prior import Knowledge
from kgcap.models.folder import TrainedModel
from kgcap.models.knowledge_lstm import KnowledgeLstm, LstmConfig
from kgcap.text.vocabulary import Vocabulary
from kgcap.training.xe import xe_epochs

from .. import paths
from ..params import Params
from ..training import open_examples, train_with_curves


def run(params: Params) -> None:
    torch.manual_seed(params.seed)
    xe, beam_size = params.xe, params.validation.beam_size
    vocabulary, knowledge = Vocabulary.load(paths.VOCABULARY), Knowledge.load(paths.KNOWLEDGE)
    with (
        open_examples("train", knowledge, vocabulary) as train,
        open_examples("val", knowledge, vocabulary) as val,
    ):
        regions = train.inputs.regions
        network = _new_network(params, len(vocabulary), regions.width)
        epochs = xe_epochs(
            network, train, xe.epochs, xe.batch_size, xe.learning_rate, xe.decay, xe.decay_every
        )
        best = train_with_curves("xe", network, epochs, val, beam_size, xe.monitor, xe.patience)
    TrainedModel(network, vocabulary, knowledge, regions.settings, best).save(paths.model("xe"))


def _new_network(params: Params, vocabulary_size: int, feature_width: int) -> KnowledgeLstm:
    config = LstmConfig(
        vocabulary_size,
        feature_width,
        knowledge_weight=params.knowledge_weight,
        **params.model.model_dump(),
    )
    network = KnowledgeLstm(config)
    embeddings = read_arrays(paths.EMBEDDINGS)["embeddings"]
    network.embedding.load_state_dict({"weight": torch.from_numpy(embeddings)})
    network.word_weights.copy_(torch.from_numpy(read_arrays(paths.WORD_WEIGHTS)["weights"]))
    return network.to(pick_device())
