"""What dvc.yaml declares of each stage."""

import re
from collections.abc import Iterator
from functools import cache, reduce
from operator import getitem
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from kgcap.errors import KgcapError

from . import paths
from .params import Params

TEMPLATES = Path(__file__).parent.parent / "template"
STAGES_VERSION = 2


class Declaration(NamedTuple):
    params: list[str]
    deps: list[Path]
    outs: list[Path]
    persistent: list[Path]
    """The outputs that DVC leaves in place when the stage starts."""


@cache
def declarations() -> dict[str, Declaration]:
    """Of this release's stages. Those of `features` cover all three splits."""
    stages = YAML(typ="safe").load(TEMPLATES / "stages.yaml")["stages"]
    return {name: _declaration(stage.get("do", stage)) for name, stage in stages.items()}


def declared_params(stage: str, params: Params) -> dict[str, Any]:
    values = params.model_dump(mode="json", by_alias=True)
    return {key: reduce(getitem, key.split("."), values) for key in declarations()[stage].params}


def output_files() -> list[Path]:
    """The outputs that are single files, and not folders."""
    outs = (out for stage in declarations().values() for out in stage.outs)
    return [out for out in outs if out.suffix]


def stages_template(version: int, has_demo: bool) -> str:
    """The dvc.yaml that `kgcap init` writes, or wrote in an earlier release."""
    name = "stages.yaml" if version == STAGES_VERSION else f"stages-{version}.yaml"
    text = (TEMPLATES / name).read_text("utf-8")
    if has_demo:
        return text
    return re.sub(r"^  demo:\n(.+\n)+\n|^ +- data/demo/.+\n", "", text, flags=re.MULTILINE)


def project_version() -> int:
    """Of this project's dvc.yaml. The first had no stamp."""
    stamp = re.search(r"\bstages_version: *(\d+)", paths.STAGES.read_text("utf-8"))
    version = int(stamp[1]) if stamp else 1
    if version > STAGES_VERSION:
        raise KgcapError(f"{paths.STAGES} is from a newer kgcap. Upgrade kgcap.")
    return version


def require_current_stages() -> None:
    if paths.STAGES.exists() and project_version() < STAGES_VERSION:
        raise KgcapError(
            f"{paths.STAGES} is from an older kgcap. Run `kgcap upgrade`, which keeps your edits."
        )


def _declaration(stage: dict[str, Any]) -> Declaration:
    outs = stage["outs"] + stage.get("metrics", [])
    options: dict[str, Any] = dict(
        next(iter(o.items())) if isinstance(o, dict) else (o, {}) for o in outs
    )
    return Declaration(
        stage.get("params", []),
        list(_for_each_split(stage.get("deps", []))),
        list(_for_each_split(list(options))),
        [Path(name) for name in options if options[name].get("persist")],
    )


def _for_each_split(names: list[str]) -> Iterator[Path]:
    for name in names:
        yield from dict.fromkeys(Path(name.replace("${item}", split)) for split in paths.SPLITS)
