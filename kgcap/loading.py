"""Loading trained models for new photos, each with the extractor of its features."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from kgcap.errors import KgcapError, some
from kgcap.knowledge.concepts import read_concepts
from kgcap.models.folder import TrainedModel
from kgcap.models.hub import model_folder
from kgcap.runtime.devices import can_run_bfloat16, pick_device
from kgcap.vision.extraction import Extractor

Place = str | PathLike[str]
"""A folder, or a name on the hub."""


class Member(NamedTuple):
    model: TrainedModel
    extractor: Extractor


def load_members(
    places: Sequence[Place],
    trust_detector: bool,
    trust_code: bool,
    rerank: bool,
    concepts: Place | None,
) -> list[Member]:
    """Those that trained on the same features share an extractor."""
    if not places:
        raise KgcapError("No model was named. Give a folder, or a name on the hub.")
    folders = [model_folder(place) if isinstance(place, str) else Path(place) for place in places]
    first, *others = (TrainedModel.load(folder, pick_device(), trust_code) for folder in folders)
    for place, other in zip(places[1:], others, strict=True):
        if _tokens(other) != _tokens(first):
            raise KgcapError(
                f"{place} has another vocabulary than {places[0]}, so they cannot decode together. "
                "Use models that were trained on the same captions."
            )
    if concepts is not None:
        first = _with_own_concepts(first, Path(concepts), folders[0])
    if not rerank:
        first = replace(first, decoding=replace(first.decoding, reranker=None, reranker_files=None))
    members = list[Member]()
    for folder, model in zip(folders, [first, *others], strict=True):
        shared = (own.extractor for own in members if own.model.features == model.features)
        extractor = next(shared, None) or _extractor_of(model, folder, trust_detector)
        members.append(Member(model, extractor))
    return members


def _tokens(model: TrainedModel) -> list[str]:
    tokenizer = model.network.tokenizer
    return [tokenizer.text([token]) for token in range(len(tokenizer))]


def _extractor_of(model: TrainedModel, folder: Path, trust_detector: bool) -> Extractor:
    settings, device = dict(model.features), model.network.device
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
    return Extractor.from_settings(settings, device)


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


def _detectron2_files(settings: Mapping[str, Any]) -> list[str]:
    """Its checkpoints are pickles, and its configs may name one, or hold Python."""
    if settings["backend"] in ("detr", "grid", "classifier", "vlm"):
        return []
    config = settings["detector"]
    is_in_zoo = not Path(config).exists() and ".." not in config and not Path(config).is_absolute()
    return list(filter(None, [None if is_in_zoo else config, settings["detectron2"]["weights"]]))
