"""The caption models that come with kgcap. A file here is an architecture of that name."""

from pathlib import Path
from pkgutil import iter_modules

BUILT_IN = sorted(module.name for module in iter_modules(__path__))


def custom_class(architecture: str) -> tuple[Path, str] | None:
    """The file and the class in it, if the name is of the form models/mine.py:MyModel."""
    file, _, name = architecture.rpartition(":")
    return (Path(file), name) if file.endswith(".py") and name.isidentifier() else None
