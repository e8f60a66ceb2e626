"""The error that kgcap raises for anything its user can put right."""

from collections.abc import Collection


class KgcapError(Exception):
    """Its message names the file, the record and the cure; commands print it with no traceback."""


def some(items: Collection[object], most: int = 10) -> str:
    """List the first few items for a message, and count the rest."""
    shown = ", ".join(str(item) for item in list(items)[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most} more"
