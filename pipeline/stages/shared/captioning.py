"""Captioning a split from its stored features, as `kgcap caption` would from its photos."""

from typing import NamedTuple

from kgcap.data.formats import read_captions
from kgcap.decoding.beam import photos_at_once
from kgcap.decoding.candidates import CandidateSearch, Decoded
from kgcap.errors import MixedRuns
from kgcap.features.store import RegionFile
from kgcap.models.folder import TrainedModel
from kgcap.runtime.heap import release_gaps
from kgcap.runtime.progress import progress_bar

from ...config import paths
from ...config.params import Params


class Written(NamedTuple):
    captions: list[str]
    cut_off: list[int]
    """The rows of those that reached the length limit."""
    tags: list[list[str]]


def caption_split(model: TrainedModel, split: str, params: Params) -> Written:
    photos = read_captions(paths.captions(split, bool(params.translate.model)))
    files = [paths.located(params.data.images) / photo.name for photo in photos]
    decoding, decoded = model.decoding, list[Decoded]()
    size = photos_at_once(model.network, decoding, model.network.device)
    with (
        RegionFile(paths.features(split)) as features,
        progress_bar("captioning", len(files), "photo") as progress,
    ):
        features.check_settings(model.features)
        if features.names != [photo.name for photo in photos]:
            raise MixedRuns(f"The {split} features and captions are of different photos")
        search = CandidateSearch(model, features.class_names, paths.located)
        for start in range(0, len(files), size):
            block = files[start : start + size]
            regions = features.regions(range(start, start + len(block)))
            decoded += search(block, regions, decoding, 1, model.knowledge_weight, explain=False)
            progress.update(len(block))
            release_gaps()
    cut_off = [row for row, own in enumerate(decoded) if own.is_cut_off]
    return Written([d.candidates[0].caption for d in decoded], cut_off, [d.tags for d in decoded])
