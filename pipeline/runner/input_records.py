"""A record of each stage's inputs, for DVC to depend on.

DVC can depend only on fixed paths, does not follow links to folders, and reads params.yaml again
when a stage ends. A record has none of those limits, and is the same in any clone.
"""

import json
import shutil
from pathlib import Path
from typing import Any

from kgcap.knowledge.concepts import read_concepts
from kgcap.models.architectures import custom_class
from kgcap.storage.digests import digest
from kgcap.storage.file_digests import FileDigests
from kgcap.storage.files import write_json

from ..config import paths
from ..config.declarations import declared_params
from ..config.params import Data, Params
from .sources import code_digests, source_files
from .user_files import captioned_photos, existing, user_files

Record = dict[str, Any]
"""The value of each parameter, and the digest of each file."""
_RUN_THE_MODEL = ("train-xe", "train-scst", "evaluate", "report")


def input_record(stage: str, params: Params, digests: FileDigests) -> Record:
    record = declared_params(stage, params)
    files = user_files(stage, params)
    files.pop("data.images", None)  # Only the photos that have captions count.
    for key, path in files.items():
        if key.endswith("captions"):
            record[f"the contents of {key}"] = _captions_digest(path, params.data, digests)
        else:
            record[f"the contents of {key}"] = digests.of(path)
    if stage in _RUN_THE_MODEL:
        record["the code of model.architecture"] = _architecture_digest(params.model.architecture)
    # dvc.yaml cannot say that lambda counts for training or for tags, and never for both.
    if stage == "train-xe":
        record["lambda"] = params.lambda_in_training
    if stage == "evaluate" and params.tagger:
        record["lambda"] = params.knowledge_weight
        record["knowledge"] = params.knowledge.model_dump(mode="json")
    if stage == "evaluate" and params.knowledge.concepts:
        table = read_concepts(files["knowledge.concepts"])
        record["the example photos"] = digests.of_files([p for c in table for p in c.examples])
    if stage == "fingerprint":
        record["kgcap's code"] = digest(digests.of_files(source_files()))
    if stage == "evaluate":
        record["whether Java is installed"] = bool(shutil.which("java"))
    return record


def save_record(path: Path, record: Record) -> None:
    """An unchanged file is left alone, so that DVC need not hash it again."""
    if not (path.exists() and path.read_text("utf-8") == _as_text(record)):
        write_json(path, record, indent=1)


def differences(before: Record, after: Record) -> list[str]:
    """The keys whose values differ, as in model.dropout."""
    found = []
    for key in before | after:
        old, new = before.get(key), after.get(key)
        if isinstance(old, dict) and isinstance(new, dict):
            found += [f"{key}.{inner}" for inner in differences(old, new)]
        elif old != new:
            found.append(key)
    return found


def _as_text(record: Record) -> str:
    return json.dumps(record, ensure_ascii=False, indent=1) + "\n"


def _architecture_digest(architecture: str) -> str:
    """It is imported by name, so no stage's fingerprint leads to it."""
    if custom := custom_class(architecture):
        file = existing(custom[0], "model.architecture")
        return digest([architecture, code_digests(file.stem, file.parent)])
    return digest(code_digests(f"kgcap.models.architectures.{architecture}"))


def _captions_digest(captions: Path, data: Data, digests: FileDigests) -> str:
    """With the photos that it names, wherever those lie."""
    photos, images = captioned_photos(captions, data), paths.located(data.images)
    files = [images / photo.name for photo in photos]
    return digest([list(map(vars, photos)), digests.of_files(files)])
