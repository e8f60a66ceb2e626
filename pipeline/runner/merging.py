"""A three-way merge of YAML documents, by their structure and not by their lines."""

from typing import Any

_ABSENT = object()


def merge_changes(edited: Any, old: Any, new: Any, place: str = "") -> list[str]:
    """Make in `edited` the changes from `old` to `new`. Return where its own were in the way."""
    conflicts = []
    for key in dict.fromkeys([*new, *old]):
        own, before, after = (side.get(key, _ABSENT) for side in (edited, old, new))
        kinds = {type(side) for side in (own, before, after) if side is not _ABSENT}
        if before == after or own == after:
            continue
        if own == before:
            if after is _ABSENT:
                del edited[key]
            else:
                edited[key] = after
        elif own is not _ABSENT and all(issubclass(kind, dict) for kind in kinds):
            conflicts += merge_changes(own, *_or_empty({}, before, after), f"{place}{key}.")
        elif own is not _ABSENT and all(issubclass(kind, list) for kind in kinds):
            _merge_items(own, *_or_empty([], before, after))
        else:
            conflicts.append(f"{place}{key}")
    return conflicts


def _or_empty(empty: Any, before: Any, after: Any) -> tuple[Any, Any]:
    return (empty if before is _ABSENT else before), (empty if after is _ABSENT else after)


def _merge_items(edited: list[Any], old: list[Any], new: list[Any]) -> None:
    for item in old:
        if item in edited and item not in new:
            edited.remove(item)
    edited.extend([item for item in new if item not in old and item not in edited])
