"""What is slow to work out from pretrained models, kept for all of a user's projects."""

from pathlib import Path

from platformdirs import user_cache_path


def cached(name: str) -> Path:
    """Any of these files can be deleted, and is then made again."""
    return user_cache_path("kgcap") / name
