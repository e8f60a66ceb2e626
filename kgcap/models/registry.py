"""Building the model that a config names."""

from kgcap.models.architectures.lstm import KnowledgeLstm
from kgcap.models.architectures.rnn import MultimodalRnn
from kgcap.models.interface import CaptionModel, ModelConfig


def build_model(config: ModelConfig) -> CaptionModel:
    return MultimodalRnn(config) if config.architecture == "rnn" else KnowledgeLstm(config)
