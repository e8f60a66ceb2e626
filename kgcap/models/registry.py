"""Building the model that an architecture's name stands for."""

import importlib
import importlib.util
import sys
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from types import ModuleType
from typing import Any

from kgcap.errors import KgcapError, some
from kgcap.models.architectures import BUILT_IN, custom_class
from kgcap.models.base_model import BaseModel
from kgcap.models.interface import CaptionModel
from kgcap.runtime.model_names import Locate, as_given
from kgcap.storage.digests import digest
from kgcap.text.vocabulary import Vocabulary


def find_architecture(name: str, locate: Locate = as_given) -> type[CaptionModel]:
    """For a custom architecture, this runs the file that it names."""
    if custom := custom_class(name):
        file, class_name = custom
        found = getattr(_import_file(locate(file)), class_name, None)
        if not (isinstance(found, type) and issubclass(found, CaptionModel)):
            raise KgcapError(f"{file} has no subclass of CaptionModel named {class_name}. Add it.")
        return found
    if name not in BUILT_IN:
        raise KgcapError(f"This kgcap has no architecture {name!r}, only {some(BUILT_IN)}.")
    module = importlib.import_module(f"kgcap.models.architectures.{name}")
    (own,) = (
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, CaptionModel)
        if value.__module__ == module.__name__
    )
    return own


def build_model(
    architecture: type[CaptionModel],
    vocabulary: Vocabulary,
    settings: Mapping[str, Any],
    options: Mapping[str, Any] | None = None,
    base: BaseModel | None = None,
) -> CaptionModel:
    """The architecture takes those `settings` that its config has, and must know all `options`."""
    known = [field.name for field in fields(architecture.Config)]
    own = [name for name in known if name not in settings]
    if unknown := [name for name in options or () if name not in own]:
        raise KgcapError(
            f"{architecture.__name__} has no option {some(unknown)}. Its options are: "
            f"{some(own) or 'none'}. Fix model.options."
        )
    values = {name: settings[name] for name in known if name in settings} | dict(options or {})
    try:
        config = architecture.Config(**values)
    except (TypeError, ValueError) as error:
        raise KgcapError(f"{architecture.__name__} cannot be built: {error}") from error
    return architecture.build(config, vocabulary, base or BaseModel({}))


def _import_file(file: Path) -> ModuleType:
    if not file.is_file():
        raise KgcapError(f"The architecture's file {file} is not here. Copy it to that path.")
    name = f"kgcap_architecture_{digest(str(file.resolve()))}"
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(file.parent))  # As for a script, so that it finds the files beside it.
    try:
        spec.loader.exec_module(module)
    finally:
        sys.path.remove(str(file.parent))
    return module
