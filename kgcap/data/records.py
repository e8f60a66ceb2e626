"""Checking the fields of a captions file's records, so that an error can say where it is."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kgcap.errors import KgcapError

# Matching n-grams takes time and memory by the square of a caption's length.
LONGEST_CAPTION = 2000


@contextmanager
def reading_record(path: Path, record: str) -> Iterator[None]:
    """Turn a record's missing or ill-formed field into an error that names the record."""
    try:
        yield
    except KeyError as error:
        raise KgcapError(f"{path}: {record} has no {error}. Add it, or drop the record.") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise KgcapError(f"{path}: {record} is malformed ({error}). Fix or drop it.") from error


def as_text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected text, found {value!r:.80}")
    value.encode()  # JSON can spell half of an emoji, which no file could then hold.
    return value


def check_length(caption: str, path: Path, record: str) -> None:
    if len(caption) > LONGEST_CAPTION:
        raise KgcapError(
            f"{path}: a caption of {record} has {len(caption):,} characters, and the limit is "
            f"{LONGEST_CAPTION:,}. Shorten or remove it."
        )
