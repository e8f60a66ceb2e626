"""Building the model that a config names."""

from kgcap.models.interface import CaptionModel, ModelConfig
from kgcap.models.knowledge_lstm import KnowledgeLstm
from kgcap.models.multimodal_rnn import MultimodalRnn


def build_model(config: ModelConfig) -> CaptionModel:
    return MultimodalRnn(config) if config.architecture == "rnn" else KnowledgeLstm(config)
