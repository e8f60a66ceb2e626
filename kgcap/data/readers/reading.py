"""What every reader keeps track of: the file's faults, and what it left out or changed."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

from kgcap.data.readers.markers import without_markers
from kgcap.errors import KgcapError

log = logging.getLogger(__name__)
# Matching n-grams takes time and memory by the square of a caption's length.
LONGEST_CAPTION = 2000
_FAULTS_SHOWN = 20
_TRUE = {True, "True", "true", "TRUE", "1"}


class NamedColumns(NamedTuple):
    """The user's choice. What is not named is found from the header."""

    photo: str | None = None
    captions: Sequence[str] = ()
    split: str | None = None


class Fault(Exception):
    """What a record has or lacks, and what to do, worded to follow the record's name."""


class Reading:
    """Within `with reading.at("line 3")`, an error is noted as that record's fault."""

    FLAGS = ("is_rejected", "is_precanned")
    """VizWiz marks spam, and the stock sentence for a photo too poor to describe."""

    def __init__(self, path: Path, columns: NamedColumns | None = None) -> None:
        self.path, self.columns = path, columns or NamedColumns()
        self.counts = Counter[str]()
        self._faults: list[str] = []
        self._place = ""

    def at(self, place: str) -> Self:
        self._place = place
        return self

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> bool:
        match error:
            case Fault():
                self.fault(self._place, str(error))
            case KeyError():
                self.fault(self._place, f"has no {error}. Add it, or drop the record.")
            case TypeError() | ValueError() | AttributeError():
                self.fault(self._place, f"is malformed ({error}). Fix or drop it.")
            case _:
                return False
        return True

    def fault(self, place: str, problem: str) -> None:
        self._faults.append(f"{self.path}, {place} {problem}")

    def is_flagged(self, record: Mapping[str, Any]) -> bool:
        if found := not _TRUE.isdisjoint(map(record.get, self.FLAGS)):
            self.counts["Captions left out as rejected or pre-canned"] += 1
        return found

    def without_markers(self, caption: str) -> str:
        if (plain := without_markers(caption)) != caption:
            self.counts["Captions whose start or end markers were dropped"] += 1
        return plain

    def finish(self) -> None:
        """Raise all the faults together, or else say what was counted."""
        if self._faults:
            hidden = len(self._faults) - _FAULTS_SHOWN
            more = [f"{hidden:,} more records have faults."] if hidden > 0 else []
            raise KgcapError("\n".join(self._faults[:_FAULTS_SHOWN] + more))
        for what, count in self.counts.items():
            log.info(f"{self.path}: {what}: {count:,}")


def as_text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected text, found {value!r:.80}")
    value.encode()  # JSON can spell half of an emoji, which no file could then hold.
    return value


def as_caption(value: object) -> str:
    if len(text := as_text(value)) > LONGEST_CAPTION:
        raise Fault(
            f"has a caption of {len(text):,} characters, and the limit is {LONGEST_CAPTION:,}. "
            "Shorten or remove it."
        )
    return text
