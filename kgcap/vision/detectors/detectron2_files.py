"""The local files behind a detectron2 config, found without importing detectron2 or torch."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from kgcap.errors import KgcapError
from kgcap.runtime.model_names import Locate, as_given
from kgcap.storage.files import open_text


def config_files(config: Path, locate: Locate = as_given) -> list[Path]:
    """The config, its chain of `_BASE_` files, and its MODEL.WEIGHTS if that is a local file.

    Paths are as written: `locate` is used only to open them. Missing ones are listed too.
    """
    chain = list(_chain(config, locate, ()))
    models = (content.get("MODEL") for _, content in chain)
    weights = next((m["WEIGHTS"] for m in models if isinstance(m, dict) and "WEIGHTS" in m), "")
    files = [path for path, _ in chain]
    if isinstance(weights, str) and weights not in ("", "null") and not is_url(weights):
        files.append(Path(without_options(weights)))
    return list(dict.fromkeys(files))


def is_url(name: str) -> bool:
    return "://" in name


def without_options(weights: str) -> str:
    """detectron2 allows `model.pkl?matching_heuristics=True`."""
    return weights.partition("?")[0]


def _chain(
    config: Path, locate: Locate, heirs: tuple[Path, ...]
) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Each file with its content, before the files that it overrides."""
    file = locate(config).resolve()
    if file in heirs:
        raise KgcapError(f"{config} is its own _BASE_. Remove that line from one of the configs.")
    content = _read(file) if file.is_file() else {}
    yield config, content
    bases = content.get("_BASE_", [])
    for base in reversed(bases if isinstance(bases, list) else [bases]):
        if not is_url(str(base)):
            yield from _chain(config.parent / Path(str(base)).expanduser(), locate, (*heirs, file))


def _read(file: Path) -> dict[str, Any]:
    yaml = YAML(typ="base")  # It reads the model zoo's Python tags without running them.
    yaml.allow_duplicate_keys = True  # As detectron2 does.
    with open_text(file) as stream:
        try:
            content = yaml.load(stream)
        except YAMLError as error:
            raise KgcapError(f"{file} is not valid YAML. Fix it:\n{error}") from error
    if not isinstance(content, dict):
        raise KgcapError(f"{file} is not a detectron2 config. Name a YAML file that is.")
    return content
