"""The settings that a features file or a model stores of its detector and encoder."""

from collections.abc import Mapping
from typing import Any

Settings = Mapping[str, Any]


def current_settings(stored: Settings) -> dict[str, Any]:
    """`detr` was called `hub` until 0.3.0."""
    return {**stored, "backend": "detr"} if stored.get("backend") == "hub" else dict(stored)
