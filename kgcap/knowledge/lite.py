"""Reading a conceptnet-lite database, without conceptnet-lite."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from kgcap.errors import KgcapError

# Its API takes a query for each field of each edge, so its tables are joined here.
# The unary + keeps SQLite from preferring the index of languages to that of labels.
_EDGES = """
    SELECT la.name, a.text AS start, substr(s.sense_label, 1, 1), relation.name,
           lb.name, b.text AS "end", substr(e.sense_label, 1, 1), json_extract(edge.etc, '$.weight')
    FROM edge JOIN relation ON relation.id = edge.relation_id
    JOIN concept s ON s.id = edge.start_id JOIN label a ON a.id = s.label_id
    JOIN concept e ON e.id = edge.end_id JOIN label b ON b.id = e.label_id
    JOIN language la ON la.id = +a.language_id JOIN language lb ON lb.id = +b.language_id
    WHERE la.name IN ('en', 'zh') AND lb.name IN ('en', 'zh')
"""
_ROWS_AT_ONCE = 50_000


def lite_columns(path: Path, terms: Collection[str] | None) -> Iterator[Sequence[Sequence[object]]]:
    """The edges among English and Chinese concepts, in the columns of `edges.Edge`."""
    query = _EDGES
    if terms is not None:
        marks = ",".join(f"?{number}" for number in range(1, len(terms) + 1))
        ends = (f'SELECT * FROM ({query}) WHERE "{end}" IN ({marks})' for end in ("start", "end"))
        query = " UNION ".join(ends)
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            cursor = database.execute(query, list(terms or ()))
            while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                yield list(zip(*rows, strict=True))
    except sqlite3.DatabaseError as error:
        raise KgcapError(
            f"{path} is not a complete conceptnet-lite database ({error}). "
            "Download it again, or use ConceptNet's dump."
        ) from error
