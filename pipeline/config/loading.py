"""Reading params.yaml, and saying what is wrong with it."""

import logging
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from kgcap.errors import KgcapError
from kgcap.storage.files import open_text

from .params import Params
from .presets import PRESETS
from .section import Section

log = logging.getLogger(__name__)


def _read_yaml(path: Path) -> Any:
    """Parse YAML 1.2, as DVC does: PyYAML would take 5e-4 for a string."""
    if not path.is_file():
        raise KgcapError(f"There is no {path} here. Run this in a project; `kgcap init` makes one.")
    with open_text(path) as stream:
        try:
            return YAML(typ="safe", pure=True).load(stream)
        except YAMLError as error:
            raise KgcapError(f"{path} is not valid YAML. Fix it:\n{error}") from error


def load_params(path: Path, explain: bool = False) -> Params:
    try:
        written = Params.model_validate(_read_yaml(path))
    except ValidationError as error:
        faults = "\n".join(f"  {_describe(fault)}" for fault in error.errors())
        raise KgcapError(f"Fix {path}:\n{faults}") from error
    if (params := _suited_to_chinese(written)) is not written and explain:
        log.info("text.language is zh, so the settings of `best` are replaced by those of `fast`.")
    return params


def _suited_to_chinese(params: Params) -> Params:
    """`best`'s base model hardly knows Chinese, so what is still as in `best` becomes `fast`'s."""
    best, fast = (Params.model_validate(PRESETS[name]) for name in ("best", "fast"))
    is_best = (
        params.model.architecture == "vlm" and params.features.encoder == best.features.encoder
    )
    if not (is_best and params.text.language == "zh"):
        return params
    changes = {
        name: own.model_copy(
            update={k: v for k, v in theirs if getattr(own, k) == getattr(usual, k)}
        )
        for (name, own), (_, usual), (_, theirs) in zip(params, best, fast, strict=True)
        if name != "data" and isinstance(own, Section) and usual
    }
    return params.model_copy(update=changes)


def _describe(fault: Any) -> str:
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] not in ("value_error", "missing"):
        message += f", not {fault['input']!r}."
    key = ".".join(str(part) for part in fault["loc"])
    return f"{key}: {message}" if key else message
