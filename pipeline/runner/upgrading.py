"""Bringing a project that an earlier release made up to date, with the user's own edits."""

import io
import logging
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.representer import RoundTripRepresenter, SafeRepresenter

from kgcap.errors import KgcapError
from kgcap.storage.files import replacing

from ..config import paths
from ..config.declarations import (
    STAGES_VERSION,
    declarations,
    output_files,
    project_version,
    stages_template,
)
from ..config.loading import load_params
from .merging import merge_changes
from .ownership import Ownership, dvc_hash, is_recorded_by_dvc

log = logging.getLogger(__name__)
# Until stages_version 2, these lay directly in data/.
_MOVED = (
    *("fingerprints", "photos", "captions", "translated", "tokens", "tfidf", "features"),
    *("embeddings.safetensors", "conceptnet.parquet", "knowledge", "models/xe", "models/scst"),
)
_OUTPUT_SUFFIXES = ("", ".json", ".safetensors", ".h5", ".parquet")
_MOVED_PATH = re.compile(rf"(?<![\w/.-])data/((?:{'|'.join(_MOVED)})(?:/[\w/.${{}}-]*)?)(?![\w.-])")


def upgrade_project() -> None:
    """dvc.yaml is written last, so that an upgrade that was stopped can be run again."""
    data = load_params(paths.PARAMS).data
    if not paths.STAGES.exists():
        raise KgcapError(f"There is no {paths.STAGES} here. Run this in a project.")
    if (version := project_version()) == STAGES_VERSION:
        log.info("This project is up to date.")
        return
    stages = _yaml().load(paths.STAGES)
    has_demo = "demo" in stages["stages"]
    old, new = (_yaml().load(stages_template(v, has_demo)) for v in (version, STAGES_VERSION))
    is_edited = stages != old
    for place in merge_changes(stages, old, new):
        log.warning("Both you and kgcap changed %s in %s. Yours is kept.", place, paths.STAGES)

    _move_outputs()
    own = {name: stage for name, stage in stages["stages"].items() if name not in new["stages"]}
    _follow_moved_outputs(own)
    if made := [str(path) for path in (data.captions, data.images) if _is_written_by(own, path)]:
        stages["stages"]["check"]["deps"] = made  # So that those stages still run first.
    if paths.DVC_LOCK.exists():
        _list_outputs_by_file()
    _link_outputs_into_the_cache()
    _update_params()
    _write(
        paths.STAGES, _dumped(stages) if is_edited else stages_template(STAGES_VERSION, has_demo)
    )
    log.info("Upgraded. Review `git diff`, commit it, and run `dvc repro`.")


def _move_outputs() -> None:
    """Only files that DVC has recorded, as any other may be the user's."""
    ownership = Ownership()
    for name in _MOVED:
        top = Path("data", name)
        for path in [*sorted(top.glob("*")), top]:
            moved = paths.WORK / path.relative_to("data")
            may_be_output = path.suffix in _OUTPUT_SUFFIXES and path.is_file()
            if may_be_output and not moved.exists() and is_recorded_by_dvc(dvc_hash(path)):
                ownership.claim(path)
                moved.parent.mkdir(parents=True, exist_ok=True)
                path.rename(moved)
        if top.is_dir() and not top.is_symlink() and not any(top.iterdir()):
            os.removedirs(top)  # And data/models, once that is empty.


def _follow_moved_outputs(stages: dict[str, Any]) -> None:
    """In the dependencies and commands of the stages that the user added."""

    def new_path(old: re.Match[str]) -> str:
        return old[0] if Path(old[0]).exists() else f"{paths.WORK}/{old[1]}"

    followed = partial(_MOVED_PATH.sub, new_path)
    for name in stages:
        stage = stages[name].get("do", stages[name])
        for key in stage.keys() & {"cmd", "deps"}:
            before = stage[key]
            after = followed(before) if isinstance(before, str) else list(map(followed, before))
            if after != before:
                stage[key] = after
                log.warning("Your stage %s now reads from %s/: check its code.", name, paths.WORK)


def _is_written_by(stages: dict[str, Any], path: Path) -> bool:
    outs = (out for stage in stages.values() for out in stage.get("outs", []))
    names = [name for out in outs for name in (out if isinstance(out, dict) else [out])]
    return any(path.is_relative_to(name) for name in names)


def _list_outputs_by_file() -> None:
    """So that `dvc checkout` and `dvc pull` still bring the last run. Its stages stay stale."""
    lock, files = _yaml().load(paths.DVC_LOCK), set(output_files())
    for name, stage in lock["stages"].items():
        kind, _, split = name.partition("@")
        if declared := declarations().get(kind):
            own = [p for p in declared.outs if p in files and p.is_file() and split in p.stem]
            hashes = {path: dvc_hash(path) for path in own}
            stage["outs"] = [
                {"path": path.as_posix(), "hash": "md5", "md5": md5, "size": path.stat().st_size}
                for path, md5 in hashes.items()
                if is_recorded_by_dvc(md5)
            ]
    _write(paths.DVC_LOCK, _dumped(lock))


def _link_outputs_into_the_cache() -> None:
    """With reflink first, DVC copies each features file wherever the drive has no reflinks."""
    if (config := Path(".dvc/config")).exists():
        _write(config, config.read_text("utf-8").replace("reflink,hardlink,copy", "hardlink,copy"))


def _update_params() -> None:
    params = _yaml().load(paths.PARAMS)
    model = params.setdefault("model", CommentedMap())
    if "start_from" not in model:  # DVC needs every key that a stage names.
        model.insert(0, "start_from", None)
    # Out of `model`, so that changing it no longer trains again.
    if (penalty := model.pop("length_penalty", None)) is not None:
        for section in ("validation", "evaluate"):
            params.setdefault(section, CommentedMap()).insert(0, "length_penalty", penalty)
    _write(paths.PARAMS, _dumped(params))


class _SpellingNull(RoundTripRepresenter):
    """Its parent writes null as nothing, which would change lines that the upgrade does not."""


_SpellingNull.add_representer(type(None), SafeRepresenter.represent_none)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 200
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.Representer = _SpellingNull
    return yaml


def _dumped(document: Any) -> str:
    _yaml().dump(document, text := io.StringIO())
    return text.getvalue()


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")
