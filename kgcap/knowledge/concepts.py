"""Tables of things that a photo can be tagged with: the built-in one, and the user's own."""

import csv
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from kgcap.data.listing import photos_in
from kgcap.errors import KgcapError, some
from kgcap.storage.files import open_text, replacing

log = logging.getLogger(__name__)
BUILT_IN = Path(__file__).parent / "assets/concepts.csv"
_COLUMNS = ("name", "plural", "kind", "nearby", "chinese", "edges", "description", "examples")
_ADVICE = "Its header must have name, and may have kind, description, examples and plural, once."


class Concept(NamedTuple):
    name: str
    plural: str = ""
    kinds: tuple[str, ...] = ()
    """What it IsA."""
    nearby: tuple[str, ...] = ()
    """What it is found with, by AtLocation and LocatedNear."""
    chinese: tuple[str, ...] = ()
    edges: int = 0
    """How many it has in ConceptNet. Everyday names have the most."""
    description: str = ""
    examples: tuple[Path, ...] = ()


def read_concepts(path: Path) -> list[Concept]:
    """A CSV file. Only `name` is needed, and a cell's several values are separated by `;`."""
    with open_text(path) as stream:
        header = stream.readline()
        delimiter = max(",;\t", key=header.count)
        columns = [name.strip().lower() for name in next(csv.reader([header], delimiter=delimiter))]
        reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            rows = [(reader.line_num + 1, cells) for cells in reader if "".join(cells).strip()]
        except csv.Error as error:
            raise KgcapError(
                f"{path}, line {reader.line_num + 1}: {error}. Check its double quotes."
            ) from error
    named = list(filter(None, columns))
    if "name" not in named or len(set(named)) < len(named):
        raise KgcapError(f"{path} starts with {header.strip()[:80]!r}. {_ADVICE}")
    if unread := [column for column in named if column not in _COLUMNS]:
        log.warning("%s: not read: %s. %s", path, some(unread), _ADVICE)
    concepts: dict[str, Concept] = {}
    for line, cells in rows:
        place = f"{path}, line {line}"
        if any(cell.strip() for n, cell in enumerate(cells) if not "".join(columns[n : n + 1])):
            raise KgcapError(
                f"{place} has more cells than the header. "
                f"Put a cell that holds {delimiter!r} between double quotes."
            )
        concept = _concept(dict(zip(columns, map(str.strip, cells), strict=False)), path, place)
        if concepts.setdefault(concept.name, concept) is not concept:
            raise KgcapError(f"{place}: {concept.name} is there twice. Give it one row.")
    if not concepts:
        raise KgcapError(f"{path} has no concepts. Put one on each line below the header.")
    return list(concepts.values())


def write_concepts(path: Path, concepts: Iterable[Concept]) -> None:
    """Those of ConceptNet, which have no descriptions or examples."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(_COLUMNS[:-2])
        for concept in concepts:
            writer.writerow(";".join(v) if isinstance(v, tuple) else v for v in concept[:-2])


def _concept(row: dict[str, str], path: Path, place: str) -> Concept:
    def several(column: str) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, row.get(column, "").split(";"))))

    def text(column: str) -> str:
        return " ".join(row.get(column, "").split())

    if not (name := text("name")):
        raise KgcapError(f"{place} has no name. Fill it in, or delete the row.")
    if not (edges := row.get("edges") or "0").isdecimal():
        raise KgcapError(f"{place}: edges is {edges}. Give a whole number, or nothing.")
    examples = [photo for given in several("examples") for photo in _photos(path, given, place)]
    return Concept(
        name,
        text("plural"),
        kinds=several("kind"),
        nearby=several("nearby"),
        chinese=several("chinese"),
        edges=int(edges),
        description=text("description"),
        examples=tuple(dict.fromkeys(examples)),
    )


def _photos(table: Path, given: str, place: str) -> list[Path]:
    path = table.parent / given
    if found := photos_in(path) if path.is_dir() else [path] * path.is_file():
        return found
    raise KgcapError(
        f"{place}: found no photo at {path}. Give photos or folders, as seen from the table's "
        "folder, and separated by semicolons."
    )
