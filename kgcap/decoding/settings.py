"""How captions are searched for. Checking parameters needs this, so it does not import torch."""

from dataclasses import dataclass

from kgcap.errors import KgcapError

MAX_BEAM_SIZE = 256  # Time and memory grow with it, and captions stop improving long before.


@dataclass(frozen=True)
class Decoding:
    beam_size: int
    length_penalty: float = 0.0
    """Captions are ranked by their log probability over their length to this power."""

    def __post_init__(self) -> None:
        check_beam_size(self.beam_size)


def check_beam_size(beam_size: int) -> None:
    if not 1 <= beam_size <= MAX_BEAM_SIZE:
        raise KgcapError(
            f"A beam size of {beam_size} is out of range. Give one from 1 to {MAX_BEAM_SIZE}."
        )
