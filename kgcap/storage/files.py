"""Reading users' text files, and writing outputs whole or not at all."""

import gzip
import json
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TextIO

from kgcap.errors import KgcapError

_inspect: ContextVar[Callable[[Path, Path], None] | None] = ContextVar("inspect", default=None)


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Open a UTF-8 file, which is gzipped if its name ends in `.gz`."""
    opener: Any = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as stream:
            yield stream
    except UnicodeDecodeError as error:
        raise KgcapError(f"{path} is not UTF-8 text ({error}). Save it as UTF-8.") from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise KgcapError(
            f"{path} is not a complete gzip file ({error}). Download it again."
        ) from error


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the stripped lines that hold anything, each with its number."""
    with open_text(path) as stream:
        for number, line in enumerate(stream, 1):
            if text := line.strip():
                yield number, text


def read_json(path: Path, as_object: Callable[[list[tuple[str, Any]]], Any] | None = None) -> Any:
    with open_text(path) as stream:
        try:
            return json.load(stream, object_pairs_hook=as_object)
        except json.JSONDecodeError as error:
            raise KgcapError(f"{path} is not valid JSON: {error}. Fix the file.") from error


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    with replacing(path) as draft:
        draft.write_text(json.dumps(value, ensure_ascii=False, indent=indent) + "\n", "utf-8")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a place to write a file or folder, and move it to `path` once it is whole.

    Moving also means that nothing is written through a link into DVC's cache. A folder that is
    there already keeps its other files.
    """
    scratch = path.with_name(f".draft-{path.name}")
    shutil.rmtree(scratch, ignore_errors=True)  # What a killed run left.
    (scratch / "new").mkdir(parents=True)
    try:
        yield (draft := scratch / "new" / path.name)
        _move(draft, path)
    finally:
        shutil.rmtree(scratch)


@contextmanager
def before_each_write(inspect: Callable[[Path, Path], None]) -> Iterator[None]:
    """Have `replacing` show each draft file, and its destination, to a function that may refuse."""
    token = _inspect.set(inspect)
    try:
        yield
    finally:
        _inspect.reset(token)


def _move(draft: Path, path: Path) -> None:
    files = sorted(filter(Path.is_file, draft.rglob("*"))) if draft.is_dir() else [draft]
    moves = {file: path / file.relative_to(draft) for file in files}
    if inspect := _inspect.get():
        for file, destination in moves.items():
            inspect(file, destination)
    for file, destination in moves.items() if path.is_dir() else [(draft, path)]:
        destination.parent.mkdir(parents=True, exist_ok=True)
        file.replace(destination)


def link_or_copy(source: Path, path: Path) -> None:
    """Some network and removable drives have no hard links."""
    with replacing(path) as draft:
        try:
            draft.hardlink_to(source)
        except OSError:
            shutil.copyfile(source, draft)


def check_format(path: Path, kind: str, found: object, latest: int) -> None:
    """Refuse a stored file whose version stamp this release does not know."""
    if found is None:
        raise KgcapError(f"{path} is not a kgcap {kind}: it has no format version.")
    if found not in range(1, latest + 1):
        raise KgcapError(
            f"{path} is a {kind} of format {found}, and this kgcap reads up to {latest}. "
            "Upgrade kgcap."
        )
