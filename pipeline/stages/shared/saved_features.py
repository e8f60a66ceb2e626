"""The features files in data/cache."""

from pathlib import Path

from ...config import paths
from ...runner.resume import DIGEST_PATTERN


def saved_name(split: str, key: str = DIGEST_PATTERN, contents: str = DIGEST_PATTERN) -> str:
    """Files with the same key give a photo the same row. Without the digests, it is a pattern."""
    return f"{split}-{key}-{contents}.h5"


def saved_files(key: str = DIGEST_PATTERN) -> list[Path]:
    """Of all splits, the last written first."""
    files = [f for s in paths.SPLITS for f in paths.SAVED_FEATURES.glob(saved_name(s, key))]
    return sorted(files, key=lambda file: file.stat().st_mtime, reverse=True)
