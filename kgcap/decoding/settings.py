"""How captions are searched for. Checking parameters needs this, so it does not import torch."""

import math
from dataclasses import dataclass

from kgcap.errors import KgcapError
from kgcap.vision.weights import Weights

MAX_BEAM_SIZE = 256  # Time and memory grow with it, and captions stop improving long before.


@dataclass(frozen=True)
class Decoding:
    beam_size: int
    length_penalty: float = 0.0
    """Captions are ranked by their log probability over their length to this power."""
    repeat_penalty: float = 0.0
    """Taken off the log probability for each pair of tokens that a caption repeats."""
    reranker: str | None = None
    """A SigLIP model."""
    reranker_weight: float = 12.0
    """Of its cosine between the photo and the caption, which is added."""
    reranker_files: Weights | None = None

    def __post_init__(self) -> None:
        check_beam_size(self.beam_size)

    @property
    def candidates(self) -> int:
        """How many captions the search must find for one to be chosen."""
        return self.beam_size if self.reranker else 1

    @property
    def signature(self) -> str:
        return f"beam:{self.beam_size}" + f"|reranker:{self.reranker}" * bool(self.reranker)


@dataclass(frozen=True)
class Variety:
    """Ways to get other captions than the likeliest. By default, none is used."""

    temperature: float | None = None
    top_p: float | None = None
    diversity: float = 0.0
    """Taken off a token's log probability for each earlier beam that has it in that place."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.temperature is not None and not 0 < self.temperature < math.inf:
            raise KgcapError(f"The temperature is {self.temperature}. Give a number above 0.")
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise KgcapError(f"top-p is {self.top_p}. Give a number above 0, and at most 1.")
        if not 0 <= self.diversity < math.inf:
            raise KgcapError(f"The diversity is {self.diversity}. Give 0, or a number above it.")
        if self.samples and self.diversity:
            raise KgcapError("Give a temperature or top-p to sample, or a diversity, but not both.")

    @property
    def samples(self) -> bool:
        return self.temperature is not None or self.top_p is not None


def check_beam_size(beam_size: int) -> None:
    if not 1 <= beam_size <= MAX_BEAM_SIZE:
        raise KgcapError(
            f"A beam size of {beam_size} is out of range. Give one from 1 to {MAX_BEAM_SIZE}."
        )
