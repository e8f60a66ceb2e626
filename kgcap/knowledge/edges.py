"""ConceptNet's English edges, from its assertions dump, conceptnet-lite or kgcap's own index."""

import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

from kgcap.errors import KgcapError
from kgcap.files import check_format, open_text, replacing

INDEX_VERSION = 1


class Edge(NamedTuple):
    start: str
    start_sense: str
    """The part of speech where ConceptNet gives one: n, v, a, s or r."""
    relation: str
    end: str
    end_sense: str
    weight: float


_CONCEPT = r"/c/en/([^/\t]++)/?+(\w?+)[^\t]*+"
_WEIGHT = r'.*"weight": *(-?[\d.]+(?:[eE][-+]?\d+)?) *[,}]'
_ENGLISH_EDGE = re.compile(rf"\t/r/([^\t]++)\t{_CONCEPT}\t{_CONCEPT}\t(?:{_WEIGHT})?")
_BLOCK_SIZE = 2**18  # The dump is searched a block at a time: most lines are of other languages.

# conceptnet-lite's API takes a query for each field of each edge, so its tables are joined here.
# The unary + keeps SQLite from preferring the index of languages to that of labels.
_LITE_EDGES = """
    SELECT a.text AS start, substr(s.sense_label, 1, 1), relation.name,
           b.text AS "end", substr(e.sense_label, 1, 1), json_extract(edge.etc, '$.weight')
    FROM edge JOIN relation ON relation.id = edge.relation_id
    JOIN concept s ON s.id = edge.start_id JOIN label a ON a.id = s.label_id
    JOIN concept e ON e.id = edge.end_id JOIN label b ON b.id = e.label_id
    WHERE +a.language_id = (SELECT id FROM language WHERE name = 'en')
      AND +b.language_id = +a.language_id
"""
_INDEX_EDGES = "SELECT * FROM english_edge"


def read_edges(source: Path, terms: Collection[str] | None = None) -> Iterator[Edge]:
    """Stream the edges between English concepts: all, or those that touch one of the terms."""
    with source.open("rb") as file:
        is_database = file.read(15) == b"SQLite format 3"
    return _database_edges(source, terms) if is_database else _dump_edges(source, terms)


def write_index(path: Path, edges: Iterable[Edge]) -> int:
    """Store the edges for quick look-up by either end, and count them."""
    with replacing(path) as draft, closing(sqlite3.connect(draft)) as database, database:
        database.executescript(f"""
            PRAGMA journal_mode = OFF;
            PRAGMA synchronous = OFF;
            PRAGMA user_version = {INDEX_VERSION};
            CREATE TABLE english_edge (start, start_sense, relation, "end", end_sense, weight);
        """)
        count = database.executemany(
            "INSERT INTO english_edge VALUES (?,?,?,?,?,?)", edges
        ).rowcount
        database.execute("CREATE INDEX by_start ON english_edge (start)")
        database.execute('CREATE INDEX by_end ON english_edge ("end")')
    return count


def _dump_edges(path: Path, terms: Collection[str] | None) -> Iterator[Edge]:
    any_english, first_line = False, 1
    with open_text(path) as stream:
        while block := stream.read(_BLOCK_SIZE) + stream.readline():
            found, lines = _ENGLISH_EDGE.findall(block), block.count("\n")
            if block.count("\t") != 4 * lines or block[-1] != "\n" or not all(e[5] for e in found):
                _check_lines(path, block, first_line)
            any_english, first_line = any_english or bool(found), first_line + lines
            for relation, start, start_sense, end, end_sense, weight in found:
                if terms is None or start in terms or end in terms:
                    name = _relation_name(relation)
                    yield Edge(start, start_sense, name, end, end_sense, float(weight))
    if not any_english:
        raise KgcapError(f"{path} has no edge between English concepts. Use ConceptNet's dump.")


def _check_lines(path: Path, block: str, first_line: int) -> None:
    for number, line in enumerate(block.split("\n"), first_line):
        if line.count("\t") != 4 and line.strip():
            lacking = "five columns between tabs"
        elif (edge := _ENGLISH_EDGE.search(line)) and not edge[6]:
            lacking = 'a "weight" in its last column'
        else:
            continue
        raise KgcapError(
            f"{path}, line {number}: a ConceptNet assertion has {lacking}. "
            "Mend the line, or fetch the dump again."
        )


def _database_edges(path: Path, terms: Collection[str] | None) -> Iterator[Edge]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            query = _LITE_EDGES
            if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'by_start'").fetchone():
                (version,) = database.execute("PRAGMA user_version").fetchone()
                check_format(path, "ConceptNet index", version, INDEX_VERSION)
                query = _INDEX_EDGES
            if terms is not None:
                marks = ",".join(f"?{number}" for number in range(1, len(terms) + 1))
                ends = (
                    f'SELECT * FROM ({query}) WHERE "{e}" IN ({marks})' for e in ("start", "end")
                )
                query = " UNION ".join(ends)
            for row in database.execute(query, list(terms or ())):
                start, start_sense, relation, end, end_sense, weight = row
                name = _relation_name(relation)
                yield Edge(start, start_sense, name, end, end_sense, float(weight))
    except sqlite3.DatabaseError as error:
        raise KgcapError(
            f"{path} is not a whole conceptnet-lite database ({error}). "
            "Fetch it again, or use ConceptNet's dump."
        ) from error


@cache
def _relation_name(spelling: str) -> str:
    """One spelling for the dump's UsedFor and conceptnet-lite's used_for."""
    return "".join(part[:1].upper() + part[1:] for part in re.split("[_/]", spelling))
