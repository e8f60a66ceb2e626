"""What a caller asks of a captioner, over the model's own settings."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from kgcap.decoding.candidates import Find
from kgcap.decoding.settings import MAX_BEAM_SIZE, Decoding, Variety
from kgcap.decoding.varied import diverse, sampled
from kgcap.errors import KgcapError
from kgcap.models.folder import TrainedModel
from kgcap.vision.squares import Squares


@dataclass(frozen=True)
class Request:
    """None stands for the model's own."""

    beam_size: int | None
    knowledge_weight: float | None
    n_best: int
    explain: bool
    variety: Variety

    def __post_init__(self) -> None:
        if not 1 <= self.n_best <= MAX_BEAM_SIZE:
            raise KgcapError(f"Cannot give the {self.n_best} best. Ask for 1 to {MAX_BEAM_SIZE}.")
        if self.variety.samples and self.beam_size is not None:
            raise KgcapError("Sampling uses no beam. Leave out the beam size.")
        if self.beam_size and 0 < self.beam_size < self.n_best:
            raise KgcapError(
                f"A beam of {self.beam_size} cannot give the {self.n_best} best. "
                "Widen the beam, or ask for fewer captions."
            )
        if not 0 <= (self.knowledge_weight or 0) < math.inf:
            raise KgcapError(f"lambda is {self.knowledge_weight}. Give 0, or a number above it.")

    def decoding(self, own: Decoding) -> Decoding:
        usual = self.n_best if self.variety.samples else max(own.beam_size, self.n_best)
        return replace(own, beam_size=usual if self.beam_size is None else self.beam_size)

    def weighted(self, model: TrainedModel) -> TrainedModel:
        weight = self.knowledge_weight
        return model if weight is None else replace(model, knowledge_weight=weight)

    def finder(self, photos: Sequence[Squares]) -> Find | None:
        """What takes the place of beam search, if anything does."""
        if self.variety.samples:  # By its pixels, a photo gets the same draws wherever it comes.
            keys = [zlib.crc32(own[min(own)].tobytes()) for own in photos]
            return partial(sampled, variety=self.variety, keys=keys)
        return partial(diverse, variety=self.variety) if self.variety.diversity else None
