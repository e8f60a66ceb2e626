"""The files of the user's that each stage reads, by the keys of params.yaml that name them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kgcap.data.formats import read_captions
from kgcap.data.locations import with_file_names
from kgcap.data.photo import Photo
from kgcap.errors import KgcapError
from kgcap.vision.detectors.detectron2_files import config_files

from ..config import paths
from ..config.params import Data, Features, Params


def user_files(stage: str, params: Params) -> dict[str, Path]:
    """The demo's files are left out: a stage writes them, so dvc.yaml names them itself."""
    return {
        key: existing(path, key)
        for key, path in _named(stage, params).items()
        if path and not (params.demo and path.is_relative_to(paths.DEMO))
    }


def existing(path: Path, key: str) -> Path:
    if not (found := paths.located(path)).exists():
        raise KgcapError(f"{path} does not exist. Put it there, or change {key} in {paths.PARAMS}.")
    return found


def captioned_photos(captions: Path, data: Data) -> list[Photo]:
    """As `prepare` will find them, which is left to report what is odd."""
    with _quietly():
        return with_file_names(read_captions(captions, data.columns), paths.located(data.images))


def _named(stage: str, params: Params) -> dict[str, Path | None]:
    data, features = params.data, params.features
    named = {
        "prepare": {
            "data.captions": data.captions,
            "data.val_captions": data.val_captions,
            "data.test_captions": data.test_captions,
            "data.images": data.images,
            "model.start_from": params.model.start_from,
            **{f"data.splits.{split}": path for split, path in data.splits or ()},
        },
        "tokenize": {"model.start_from": params.model.start_from},
        "train-xe": {"model.start_from": params.model.start_from},
        "evaluate": {
            "evaluate.reranker": _if_local(params.evaluate.reranker),
            "knowledge.tagger": _if_local(params.knowledge.tagger),
            "knowledge.concepts": params.knowledge.concepts,
        },
        "translate": {"translate.model": _if_local(params.translate.model)},
        "embed": {"embed.vectors": params.embed.vectors},
        "conceptnet": {"knowledge.source": params.knowledge.source},
        "features": {
            "features.detector": _if_local(features.detector),
            **_detectron2_files(features),
            "features.encoder": _if_local(features.encoder),
            "features.detectron2.weights": features.detectron2.weights,
            "features.detectron2.classes": features.detectron2.classes,
            "features.imported.classes": features.imported.classes,
            **{f"features.imported.files[{n}]": p for n, p in enumerate(features.imported.files)},
        },
    }
    return named.get(stage, {})


def _detectron2_files(features: Features) -> dict[str, Path]:
    """The configs that a local one builds on, and its weights unless params.yaml names others."""
    config = _if_local(features.detector) if features.backend == "detectron2" else None
    files = config_files(config, paths.located)[1:] if config else []
    used = [f for f in files if f.suffix in (".yaml", ".yml") or not features.detectron2.weights]
    return {f"features.detector's {file.name}": file for file in used}


def _if_local(model: str | None) -> Path | None:
    return Path(model) if model and paths.located(Path(model)).exists() else None


@contextmanager
def _quietly() -> Iterator[None]:
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
