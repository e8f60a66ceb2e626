"""The errors that kgcap raises for anything its user can put right."""

from collections.abc import Collection


class KgcapError(Exception):
    """Its message names the file, the record and the fix; commands print it with no traceback."""


class MixedRuns(KgcapError):
    def __init__(self, difference: str) -> None:
        super().__init__(
            f"{difference}. They are from different runs: run `dvc repro` to rebuild them."
        )


def some(items: Collection[object], most: int = 10) -> str:
    """List the first few items for a message, and count the rest."""
    shown = ", ".join(str(item) for item in list(items)[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"
