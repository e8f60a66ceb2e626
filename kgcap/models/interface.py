"""What search and training ask of a caption model.

A model decodes many captions, or rows, at once. `photos` [rows] gives each row's photo in the
batch, so that a photo's captions, samples or beams share the work done on its regions.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import torch
from torch import Tensor, nn

from kgcap.models.base_model import BaseModel
from kgcap.models.batches import Batch
from kgcap.models.packing import computed, preceding_tokens
from kgcap.models.tokenizer import Tokenizer, WordTokenizer
from kgcap.text.vocabulary import Vocabulary

Memory = Any
"""What a model keeps of a batch of photos. Only the model looks inside."""
State = Any
"""What a model keeps of each row's tokens so far. Only the model looks inside."""


class SearchStyle(NamedTuple):
    rows_at_once: int = 384
    """On a CPU."""
    like_generate: bool = False
    """As transformers' `generate` does, replace a finished beam at once, and stop when no beam
    would be among the best if it ended now."""


class Searchable(Protocol):
    """All that beam search and sampling need, so that a wrapper can stand in for a model."""

    tokenizer: Tokenizer
    max_length: int
    search: SearchStyle

    def encode(self, batch: Batch) -> Memory:
        """Do the work that depends only on the photos."""

    def start(self, memory: Memory, photos: Tensor) -> State:
        """The state before the start token."""

    def step(
        self, memory: Memory, photos: Tensor, state: State, tokens: Tensor
    ) -> tuple[Tensor, State]:
        """Read one token a row. Return the next token's logits [rows, tokens] and the new state.

        It changes none of its arguments, and never waits for the device. Tokens that no caption
        may hold get -inf.
        """

    def reorder(self, state: State, rows: Tensor) -> State:
        """The state of the chosen rows, which may repeat."""


class Trainable(Searchable, Protocol):
    def __call__(self, memory: Memory, photos: Tensor, captions: Tensor) -> Tensor:
        """Teacher-forced logits for captions [rows, length], in the order of `packing.computed`."""


@dataclass(frozen=True, kw_only=True)
class ModelConfig:
    """An architecture that has settings of its own extends this."""

    feature_width: int
    max_length: int
    """The most tokens in a caption, counting the end token if it gets one."""
    width: int
    dropout: float


class TextStatistics(NamedTuple):
    """What the training captions tell of each word in the vocabulary."""

    embeddings: Tensor
    """[words, width], from word2vec."""
    tfidf: Tensor
    counts: Tensor


class CaptionModel(nn.Module, ABC):
    """A subclass needs only `encode`, `start` and `step`: see `Searchable`."""

    Config: ClassVar[type[ModelConfig]] = ModelConfig
    per_token: ClassVar[tuple[str, ...]] = ("step",)
    """The methods that run once for each token, and so are worth compiling."""
    search = SearchStyle()

    def __init__(self, config: ModelConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config, self.max_length = config, config.max_length
        self.tokenizer: Tokenizer = WordTokenizer(vocabulary)

    @classmethod
    def build(cls, config: ModelConfig, vocabulary: Vocabulary, base: BaseModel) -> Self:
        """An architecture that starts from the features' pretrained model overrides this."""
        return cls(config, vocabulary)

    @classmethod
    def tokenizer_for(cls, vocabulary: Vocabulary, base: BaseModel) -> Tokenizer:
        """The length limit is chosen in its tokens, before the model is built."""
        return WordTokenizer(vocabulary)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def encode(self, batch: Batch) -> Memory: ...

    @abstractmethod
    def start(self, memory: Memory, photos: Tensor) -> State: ...

    @abstractmethod
    def step(
        self, memory: Memory, photos: Tensor, state: State, tokens: Tensor
    ) -> tuple[Tensor, State]: ...

    def reorder(self, state: State, rows: Tensor) -> State:
        """For a state that is a tuple of tensors [rows, ...]."""
        return tuple(part.index_select(0, rows) for part in state)

    def forward(self, memory: Memory, photos: Tensor, captions: Tensor) -> Tensor:
        """Teacher forcing, a step at a time. An architecture may have a faster way."""
        state, steps = self.start(memory, photos), []
        for tokens in preceding_tokens(captions, self.tokenizer.start).T:
            logits, state = self.step(memory, photos, state, tokens)
            steps.append(logits)
        return computed(torch.stack(steps, 1), captions, self.tokenizer.pad)

    def start_from(self, text: TextStatistics) -> None:
        """Called once, before training."""

    def trainable_state(self) -> dict[str, Tensor]:
        """What checkpoints, averaging and the model folder keep: all but the frozen weights."""
        parameters = self.named_parameters(remove_duplicate=False)
        frozen = {name for name, parameter in parameters if not parameter.requires_grad}
        return {name: value for name, value in self.state_dict().items() if name not in frozen}

    def load_trainable_state(self, state: Mapping[str, Tensor]) -> None:
        if unshared := sorted(state.keys() ^ self.trainable_state().keys()):
            raise RuntimeError(f"Only one of the model and the saved state has {unshared}.")
        self.load_state_dict(state, strict=False)

    def untuned(self) -> AbstractContextManager[bool]:
        """Within it, a pretrained model is as it came. It gives whether this is such a model."""
        return nullcontext(False)

    def region_weights(
        self, memory: Memory, photos: Tensor, before: State, after: State
    ) -> Tensor | None:
        """For explanations: where the step between two states looked, [rows, regions]."""
        return None

    def context_weights(self, tokens: Tensor) -> Tensor | None:
        """For explanations: the weight of each token read so far."""
        return None
