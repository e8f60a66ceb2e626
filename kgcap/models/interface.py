"""What training, sampling and beam search ask of a caption model.

A model decodes many captions, or rows, at once. `photos` [rows] gives each row's photo in the
batch, so that a photo's captions, samples or beams share the work done on its regions.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn

from kgcap.models.compiling import compiled_for_any_batch
from kgcap.models.layers import Output

Memory = tuple[Tensor, ...]
"""What a model keeps of a batch of photos; each tensor is [photos, ...]."""
State = tuple[Tensor, ...]
"""What a model keeps of the words so far; each tensor is [rows, ...]."""


@dataclass(frozen=True)
class ModelConfig:
    architecture: Literal["lstm", "rnn"]
    vocabulary_size: int
    feature_width: int
    width: int
    dropout: float
    word_attention: Literal["prefix", "sentence", "none"]
    """Only the LSTM has it."""
    knowledge_weight: float
    """The first paper's lambda."""
    max_length: int
    """The most tokens in a caption, counting the end token if it gets one."""
    length_penalty: float = 0.0
    """Beam search ranks a caption by its log probability over its length to this power."""


class CaptionModel(nn.Module, ABC):
    embedding: nn.Embedding
    output: Output
    per_word: ClassVar[tuple[str, ...]]
    """The methods that run once a word, in decoding or in teacher forcing."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.vocabulary_size, self.max_length = config.vocabulary_size, config.max_length

    @torch.no_grad()
    def start_from(self, embeddings: Tensor, word_weights: Tensor, counts: Tensor) -> None:
        """Take in what the text alone tells: word2vec, TF-IDF, and how common each token is."""
        self.embedding.weight.copy_(embeddings)
        self.output.favour_common_tokens(counts)

    def compile_step(self) -> None:
        for name in self.per_word:
            setattr(self, name, compiled_for_any_batch(getattr(self, name)))

    @abstractmethod
    def encode(self, features: Tensor, prior: Tensor, weight: float | None = None) -> Memory:
        """Take in features [photos, regions, width] and p_k [photos, vocabulary].

        `weight` stands in for the lambda that the model was trained with.
        """

    @abstractmethod
    def start(self, memory: Memory, photos: Tensor) -> State:
        """The state before the start token."""

    @abstractmethod
    def step(
        self, memory: Memory, photos: Tensor, state: State, words: Tensor
    ) -> tuple[Tensor, State]:
        """Read one word a row, and return the next word's logits [rows, vocabulary].

        It is pure, and never waits for the device. Tokens that no caption may hold get -inf.
        """

    @abstractmethod
    def forward(self, memory: Memory, photos: Tensor, captions: Tensor) -> Tensor:
        """Teacher-forced logits [tokens, vocabulary], for the tokens of `packing.computed`."""

    def region_weights(
        self, memory: Memory, photos: Tensor, before: State, after: State
    ) -> Tensor | None:
        """Where the step between two states looked: [rows, regions], if the model attends."""
        return None

    def context_weights(self, words: Tensor) -> Tensor | None:
        """The weight of each word read so far, if the model has word attention."""
        return None


def select_rows(state: State, rows: Tensor) -> State:
    return tuple(part.index_select(0, rows) for part in state)
