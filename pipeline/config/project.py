"""Making a new git and DVC project."""

import json
import logging
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from copy import deepcopy
from pathlib import Path

from kgcap.errors import KgcapError, some

from . import paths
from .choosing import FOR_ANY_CAPTIONS, Collection, continuing_settings, suited_settings
from .declarations import STAGES_VERSION, TEMPLATES, output_files, stages_template
from .params import Params
from .presets import PRESETS
from .section import Section

log = logging.getLogger(__name__)


def starting_params(
    folder: Path,
    preset: str | None,
    captions: Path | None = None,
    images: Path | None = None,
    knowledge: Path | None = None,
    splits: Sequence[Path] | None = None,
    earlier_model: Path | None = None,
    found: Collection | None = None,
) -> Params:
    """A preset's parameters, pointed at the user's files. Without one, those that suit `found`."""
    if earlier_model:
        values = continuing_settings(earlier_model)
        values["model"]["start_from"] = _seen_from(folder, earlier_model)
    elif found and preset in (None, *FOR_ANY_CAPTIONS):
        values = suited_settings(found, preset, bool(knowledge))
    else:
        values = deepcopy(PRESETS[preset or "demo"])
    data = values["data"]
    if found:
        data.update(photo_column=found.columns.photo, split_column=found.columns.split)
        data["caption_columns"] = list(found.columns.captions)
    if captions and images:
        # A preset's other files are looked for where they would be, seen from its captions.
        usual = Path(data.get("captions", "")).parent
        for section in (data, data.get("splits", {})):
            for key in section.keys() & {*paths.SPLITS, "val_captions", "test_captions"}:
                moved = captions.parent / os.path.relpath(section[key], usual)
                section[key] = _seen_from(folder, moved)
        data.update(captions=_seen_from(folder, captions), images=_seen_from(folder, images))
    if splits:
        lists = (_seen_from(folder, path) for path in splits)
        data["splits"] = dict(zip(paths.SPLITS, lists, strict=True))
    if knowledge:
        values.setdefault("knowledge", {})["source"] = _seen_from(folder, knowledge)
    if not values.keys() & {"knowledge", "lambda"}:
        values["lambda"] = 0.0
        log.info("With no --knowledge file, lambda is 0: the model uses no knowledge.")
    elif knowledge and values["knowledge"].get("tagger"):
        log.info("This preset's tags have their own concepts, so --knowledge is not used yet.")
    elif knowledge and values.get("lambda") == 0:
        log.info("This preset has lambda 0: it uses no knowledge until you raise that.")
    return Params.model_validate(values)


def create_project(folder: Path, params: Params) -> None:
    """Write the project's files and commit them, since `dvc exp run` starts from a commit."""
    files = {
        str(paths.PARAMS): render_params(params),
        str(paths.STAGES): stages_template(STAGES_VERSION, bool(params.demo)),
        ".gitignore": (TEMPLATES / "gitignore").read_text("utf-8"),
        ".dvcignore": (TEMPLATES / "dvcignore").read_text("utf-8"),
        ".dvc/config": (TEMPLATES / "dvc-config").read_text("utf-8"),
        ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
    }
    written = [*map(Path, files), Path(".git"), paths.DVC_LOCK, paths.WORK, *output_files()]
    if taken := [name for name in written if (folder / name).exists()]:
        raise KgcapError(
            f"{folder} already holds {some(taken)}, which kgcap would replace. Name a new folder."
        )
    if not shutil.which("git"):
        raise KgcapError("A project is a git repository, and git is not installed. Install it.")
    (folder / ".dvc").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8")
    _git(folder, "init", "--quiet")
    for key, stand_in in (("user.name", "kgcap"), ("user.email", "kgcap@localhost")):
        if not _git(folder, "config", "--default", "", "--get", key):
            log.info("git has no %s, which experiments need. Using %s here.", key, stand_in)
            _git(folder, "config", key, stand_in)
    _git(folder, "add", "--force", *files)
    _git(folder, "commit", "--quiet", "--message", "Start a kgcap project")


def render_params(params: Params) -> str:
    """The text of params.yaml, with every key and its doc."""
    return "\n".join(_section_lines(params, "")) + "\n"


def _section_lines(section: Section, indent: str) -> Iterator[str]:
    for name, field in type(section).model_fields.items():
        key, value = field.alias or name, getattr(section, name)
        comment = f"  # {field.description}" if field.description else ""
        if isinstance(value, Section):
            if not indent:
                yield ""
            yield f"{indent}{key}:{comment}"
            yield from _section_lines(value, indent + "  ")
        elif indent or value is not None:
            yield f"{indent}{key}: {json.dumps(value, default=str, ensure_ascii=False)}{comment}"


def _seen_from(folder: Path, path: Path) -> Path:
    """Relative if inside the project or given so, since the two can then move together."""
    folder, real = folder.resolve(), path.parent.resolve() / path.name
    if path.is_absolute() and not real.is_relative_to(folder):
        return path
    return Path(os.path.relpath(real, folder))


def _git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise KgcapError(f"`git {arguments[0]}` failed in {folder}:\n{done.stderr}")
    return done.stdout.strip()
