"""Refuse bad parameters before any work starts, and fetch or link the files that they name."""

import logging
from pathlib import Path

from kgcap.errors import KgcapError
from kgcap.metrics.java import has_java

from .. import paths
from ..datasets import announcement, lacking
from ..links import checking, link_files
from ..params import Params

log = logging.getLogger(__name__)


@checking()
def run(params: Params) -> None:
    if params.evaluate.tokenizer == "ptb" and not has_java():
        raise KgcapError("evaluate.tokenizer is ptb, which needs Java. Install it, or use spacy.")
    if downloads := lacking(params):
        log.info(announcement(downloads))
    for download in downloads:
        download.fetch()
    for stage, inputs in _optional_inputs(params).items():
        # The demo's own files may not be there yet, and dvc.yaml names them itself.
        given = {key: p for key, p in inputs.items() if p and not p.is_relative_to(paths.DEMO)}
        for key, path in given.items():
            if not path.exists():
                raise KgcapError(
                    f"{path} does not exist. Put it there, or change {key} in {paths.PARAMS}."
                )
        link_files(stage, given.values())


def _optional_inputs(params: Params) -> dict[str, dict[str, Path | None]]:
    features = params.features
    return {
        "prepare": {
            **{f"data.splits.{split}": path for split, path in params.data.splits or ()},
            "data.val_captions": params.data.val_captions,
            "data.test_captions": params.data.test_captions,
        },
        "translate": {"translate.model": _if_local(params.translate.model)},
        "embed": {"embed.vectors": params.embed.vectors},
        "conceptnet": {"knowledge.source": params.knowledge.source},
        "features": {
            "features.detector": _if_local(features.detector),
            "features.encoder": _if_local(features.encoder),
            "features.detectron2.weights": features.detectron2.weights,
            "features.detectron2.classes": features.detectron2.classes,
            "features.imported.classes": features.imported.classes,
            **{f"features.imported.files[{n}]": p for n, p in enumerate(features.imported.files)},
        },
    }


def _if_local(model: str | None) -> Path | None:
    return Path(model) if model and Path(model).exists() else None
