"""How wide a beam may be. Checking parameters needs this, so it does not import torch."""

from kgcap.errors import KgcapError

MAX_BEAM_SIZE = 256  # Time and memory grow with it, and captions stop improving long before.


def check_beam_size(beam_size: int) -> None:
    if not 1 <= beam_size <= MAX_BEAM_SIZE:
        raise KgcapError(
            f"A beam size of {beam_size} is out of range. Give one from 1 to {MAX_BEAM_SIZE}."
        )
