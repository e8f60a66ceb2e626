"""What decides the values of a photo's regions, so that saved ones outlive all other changes."""

from typing import Any

from kgcap.storage.digests import digest
from kgcap.vision.stored_settings import Settings
from kgcap.vision.weights import recorded_weights

# Raise it with any change that moves the values, from decoding a photo to pooling its regions.
# tests/features/test_values.py holds each version's values.
EXTRACTION_VERSION = 1


def values_key(settings: Settings) -> str:
    digests = {role: weights["digest"] for role, weights in recorded_weights(settings).items()}
    return digest([EXTRACTION_VERSION, deciding_settings(settings), digests])


def deciding_settings(settings: Settings) -> dict[str, Any]:
    """Without the names and paths, for which digests stand, and without the unused ones."""
    left_out = {"detector", "encoder", "detectron2", "imported", "weights"}
    left_out |= {f"{role}_size" for role in ("detector", "encoder") if not settings[role]}
    deciding = {key: value for key, value in settings.items() if key not in left_out}
    if settings["backend"] == "detectron2":
        deciding["proposals"] = settings["detectron2"]["proposals"]
    return deciding | {"objects_only": "imported" in settings}
