"""Captioning any photo with a trained model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any, Protocol, Self, cast, runtime_checkable

from PIL import Image

from kgcap.data.listing import files_or_photos_in
from kgcap.data.pixels import Source
from kgcap.decoding.beam import photos_at_once
from kgcap.decoding.candidates import Candidate, CandidateSearch, Decoded
from kgcap.decoding.explanation import Explanation
from kgcap.decoding.model_inputs import ModelInputs
from kgcap.decoding.request import Request
from kgcap.decoding.settings import Variety
from kgcap.errors import KgcapError
from kgcap.loading import Member, Place, load_members
from kgcap.runtime.prefetch import prefetch
from kgcap.runtime.progress import progress_bar
from kgcap.vision.squares import Squares, as_batch, load_squares


@runtime_checkable
class _Readable(Protocol):
    def read(self) -> bytes: ...


_Bytes = bytes | bytearray | memoryview
_OneSource = str | PathLike[str] | Image.Image | _Bytes | _Readable
Photos = _OneSource | Iterable[_OneSource]

_PHOTOS_AT_ONCE = {"cpu": 8, "cuda": 64}


@dataclass(frozen=True)
class Result:
    photo: Source
    candidates: list[Candidate]
    """The best first. There are none if the photo cannot be read."""
    explanation: Explanation | None = None
    error: str | None = None
    confidence: float = 0.0
    """From 0 to 1. It ranks one model's captions, and is not a chance of being right."""


class UnreadablePhotos(KgcapError):
    """Raised once the other photos are captioned. `captions` has None for these."""

    def __init__(self, results: list[Result]) -> None:
        super().__init__("\n".join(result.error for result in results if result.error))
        self.captions = [r.candidates[0].caption if r.candidates else None for r in results]


class Captioner:
    """The first model gives the decoding settings and the tags. Any others decode with it."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.models, self._members = [member.model for member in members], members
        self.model, extractor = members[0]
        self._search = CandidateSearch(self.model, extractor.class_names)
        self._others = [ModelInputs(model, own.class_names) for model, own in members[1:]]
        self._lock = Lock()  # Tokenisers and detectors keep state, and one batch fills the cores.

    @classmethod
    def load(
        cls,
        folder: Place | Sequence[Place],
        trust_detector: bool = False,
        trust_code: bool = False,
        rerank: bool = True,
        concepts: Place | None = None,
    ) -> Self:
        """Load a model from a folder or the hub, or a list of them as an ensemble."""
        places = [folder] if isinstance(folder, str | PathLike) else folder
        return cls(load_members(places, trust_detector, trust_code, rerank, concepts))

    def caption(
        self,
        photos: Photos,
        beam_size: int | None = None,
        knowledge_weight: float | None = None,
        **variety: Any,
    ) -> list[str]:
        """A caption for each path, PIL image, bytes or binary file, and each photo in a folder.

        `variety` is any of temperature, top_p, diversity and seed.
        """
        results = list(self.results(photos, beam_size, knowledge_weight, **variety))
        if any(result.error for result in results):
            raise UnreadablePhotos(results)
        return [result.candidates[0].caption for result in results]

    def results(
        self,
        photos: Photos,
        beam_size: int | None = None,
        knowledge_weight: float | None = None,
        n_best: int = 1,
        explain: bool = False,
        **variety: Any,
    ) -> Iterator[Result]:
        """Yield all that is known of each photo, in order, a batch at a time."""
        request = Request(beam_size, knowledge_weight, n_best, explain, Variety(**variety))
        if explain and self._others:
            raise KgcapError("An ensemble cannot explain its captions. Give one model.")
        network, decoding = self.model.network, request.decoding(self.model.decoding)
        most = photos_at_once(network, decoding, network.device) // len(self.models)
        size = max(1, min(_PHOTOS_AT_ONCE[network.device.type], most))

        sources = list(_expanded(photos))
        loaded = zip(sources, prefetch(self._load, sources, ahead=size), strict=True)
        with progress_bar("captioning", len(sources), "photo") as progress:
            while batch := list(islice(loaded, size)):
                decoded = []
                if readable := [pair for pair in batch if isinstance(pair[1], dict)]:
                    good, pixels = zip(*readable, strict=True)
                    with self._lock:
                        decoded = list(self._decode(good, pixels, request))
                for source, squares in batch:
                    if isinstance(squares, dict):
                        own = decoded.pop(0)
                        yield Result(source, own.candidates, own.explanation, None, own.confidence)
                    else:
                        yield Result(source, [], error=str(squares))
                progress.update(len(batch))

    def _load(self, source: Source) -> Squares | KgcapError:
        try:
            return load_squares(source, [s for _, own in self._members for s in own.squares])
        except KgcapError as error:
            return error

    def _decode(
        self, photos: Sequence[Source], pixels: Sequence[Squares], request: Request
    ) -> Iterator[Decoded]:
        batch, extractors = as_batch(pixels), {id(own): own for _, own in self._members}
        extracted = {key: extract(batch) for key, extract in extractors.items()}
        regions, *theirs = (extracted[id(own)] for _, own in self._members)
        partners = [
            (request.weighted(model).with_knowledge(), inputs.batch(own).to(model.network.device))
            for model, inputs, own in zip(self.models[1:], self._others, theirs, strict=True)
        ]
        decoding = request.decoding(self.model.decoding)
        weight, find = request.weighted(self.model).knowledge_weight, request.finder(pixels)
        return self._search(
            photos, regions, decoding, request.n_best, weight, request.explain, find, partners
        )


def _expanded(photos: Photos) -> Iterator[Source]:
    is_one = isinstance(photos, str | PathLike | Image.Image | _Bytes | _Readable)
    for photo in cast(Iterable[_OneSource], [photos] if is_one else photos):
        if isinstance(photo, Image.Image):
            yield photo
        elif isinstance(photo, _Bytes | _Readable):
            yield photo.read() if isinstance(photo, _Readable) else bytes(photo)
        else:
            yield from files_or_photos_in(Path(photo))
