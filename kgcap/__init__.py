"""Image captioning with word attention and commonsense knowledge."""

from importlib import import_module
from typing import Any

__all__ = ["Captioner", "UnreadablePhotos", "score"]


def __getattr__(name: str) -> Any:
    """On first use, so that `kgcap --help` and the text stages load no torch."""
    if name not in __all__:
        raise AttributeError(f"module 'kgcap' has no attribute {name!r}")
    return getattr(
        import_module("kgcap.metrics.plain" if name == "score" else "kgcap.captioner"), name
    )
