"""Captioning any photo with a trained model."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from os import PathLike
from pathlib import Path
from threading import Lock
from typing import Any, Protocol, Self, cast, runtime_checkable

from PIL import Image

from kgcap.data.listing import files_or_photos_in
from kgcap.data.pixels import Source
from kgcap.decoding.beam import photos_at_once
from kgcap.decoding.candidates import Candidate, CandidateSearch
from kgcap.decoding.explanation import Explanation
from kgcap.decoding.settings import MAX_BEAM_SIZE
from kgcap.errors import KgcapError, some
from kgcap.knowledge.concepts import read_concepts
from kgcap.models.folder import TrainedModel
from kgcap.models.hub import model_folder
from kgcap.runtime.devices import can_run_bfloat16, pick_device
from kgcap.runtime.prefetch import prefetch
from kgcap.runtime.progress import progress_bar
from kgcap.vision.extraction import Extractor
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
    def __init__(self, model: TrainedModel, extractor: Extractor) -> None:
        self.model, self._extractor = model, extractor
        self._search = CandidateSearch(model, extractor.class_names)
        self._lock = Lock()  # Tokenisers and detectors keep state, and one batch fills the cores.

    @classmethod
    def load(
        cls,
        folder: str | PathLike[str],
        trust_detector: bool = False,
        trust_code: bool = False,
        rerank: bool = True,
        concepts: str | PathLike[str] | None = None,
    ) -> Self:
        """Load a model from a folder or the hub, with the pretrained models that it names."""
        folder = model_folder(folder) if isinstance(folder, str) else Path(folder)
        device = pick_device()
        model = TrainedModel.load(folder, device, trust_code)
        if concepts is not None:
            model = _with_own_concepts(model, Path(concepts), folder)
        if not rerank:
            plain = replace(model.decoding, reranker=None, reranker_files=None)
            model = replace(model, decoding=plain)
        settings = dict(model.features)
        if imported := settings.get("imported"):
            raise KgcapError(
                f"{folder} was trained on features from {some(imported['files'], 3)}, which kgcap "
                "cannot make for new photos. To caption those, train without features.imported."
            )
        if not trust_detector and (files := _detectron2_files(settings)):
            raise KgcapError(
                f"The detector of {folder} is read from {' and '.join(files)}, and such files can "
                "run code. If they are yours, give --trust-detector, or trust_detector=True."
            )
        if not can_run_bfloat16(device):
            settings["precision"] = "float32"
        return cls(model, Extractor.from_settings(settings, device))

    def caption(
        self, photos: Photos, beam_size: int | None = None, knowledge_weight: float | None = None
    ) -> list[str]:
        """A caption for each path, PIL image, bytes or binary file, and each photo in a folder."""
        results = list(self.results(photos, beam_size, knowledge_weight))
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
    ) -> Iterator[Result]:
        """Yield all that is known of each photo, in order, a batch at a time."""
        model, device = self.model, self.model.network.device
        beam_size = max(model.decoding.beam_size, n_best) if beam_size is None else beam_size
        weight = model.knowledge_weight if knowledge_weight is None else knowledge_weight
        if not 1 <= n_best <= MAX_BEAM_SIZE:
            raise KgcapError(f"Cannot give the {n_best} best. Ask for 1 to {MAX_BEAM_SIZE}.")
        decoding = replace(model.decoding, beam_size=beam_size)
        size = min(_PHOTOS_AT_ONCE[device.type], photos_at_once(model.network, decoding, device))
        if n_best > beam_size:
            raise KgcapError(
                f"A beam of {beam_size} cannot give the {n_best} best. "
                "Widen the beam, or ask for fewer captions."
            )
        if not 0 <= weight < math.inf:
            raise KgcapError(f"lambda is {weight}. Give 0, or a number above it.")

        sources = list(_expanded(photos))
        loaded = zip(sources, prefetch(self._load, sources, ahead=size), strict=True)
        with progress_bar("captioning", len(sources), "photo") as progress:
            while batch := list(islice(loaded, size)):
                decoded = []
                if readable := [pair for pair in batch if isinstance(pair[1], dict)]:
                    good, pixels = zip(*readable, strict=True)
                    with self._lock:
                        regions = self._extractor(as_batch(pixels))
                        found = self._search(good, regions, decoding, n_best, weight, explain)
                        decoded = list(found)
                for source, squares in batch:
                    if isinstance(squares, dict):
                        own = decoded.pop(0)
                        yield Result(source, own.candidates, own.explanation, None, own.confidence)
                    else:
                        yield Result(source, [], error=str(squares))
                progress.update(len(batch))

    def _load(self, source: Source) -> Squares | KgcapError:
        try:
            return load_squares(source, self._extractor.squares)
        except KgcapError as error:
            return error


def _with_own_concepts(model: TrainedModel, table: Path, folder: Path) -> TrainedModel:
    from kgcap.knowledge.tag_building import with_concepts
    from kgcap.vision.matching import Matcher

    if not (model.tag_set and model.knowledge_weight):
        raise KgcapError(
            f"{folder} uses no tags, so it cannot take concepts. If it is in English or Chinese, "
            "set knowledge.tagger and lambda as the `fast` preset does, and run `dvc repro`."
        )
    concepts, settings = read_concepts(table), model.tag_set.settings
    matcher = Matcher(settings.tagger, model.network.device, settings.files, role="tagger")
    return replace(model, tag_set=with_concepts(model.tag_set, concepts, matcher))


def _expanded(photos: Photos) -> Iterator[Source]:
    is_one = isinstance(photos, str | PathLike | Image.Image | _Bytes | _Readable)
    for photo in cast(Iterable[_OneSource], [photos] if is_one else photos):
        if isinstance(photo, Image.Image):
            yield photo
        elif isinstance(photo, _Bytes | _Readable):
            yield photo.read() if isinstance(photo, _Readable) else bytes(photo)
        else:
            yield from files_or_photos_in(Path(photo))


def _detectron2_files(settings: Mapping[str, Any]) -> list[str]:
    """Its checkpoints are pickles, and its configs may name one, or hold Python."""
    if settings["backend"] in ("detr", "grid", "classifier", "vlm"):
        return []
    config = settings["detector"]
    is_in_zoo = not Path(config).exists() and ".." not in config and not Path(config).is_absolute()
    return list(filter(None, [None if is_in_zoo else config, settings["detectron2"]["weights"]]))
