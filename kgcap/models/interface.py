"""What training, sampling and beam search ask of a caption model.

A model decodes many captions, or rows, at once. `photos` [rows] gives each row's photo in the
batch, so that a photo's captions, samples or beams share the work done on its regions.
"""

from abc import ABC, abstractmethod

from torch import Tensor, nn

Memory = tuple[Tensor, ...]
"""What a model keeps of a batch of photos; each tensor is [photos, ...]."""
State = tuple[Tensor, ...]
"""What a model keeps of the words so far; each tensor is [rows, ...]."""


class CaptionModel(nn.Module, ABC):
    vocabulary_size: int
    max_length: int
    """The most tokens in a caption, counting the end token if it gets one."""

    @abstractmethod
    def encode(self, features: Tensor, prior: Tensor) -> Memory:
        """Take in features [photos, regions, width] and p_k [photos, vocabulary]."""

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

    @abstractmethod
    def compile_step(self) -> None:
        """Have torch.compile fuse what runs once a word, in decoding and teacher forcing alike."""


def select_rows(state: State, rows: Tensor) -> State:
    return tuple(part.index_select(0, rows) for part in state)
