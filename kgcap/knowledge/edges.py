"""ConceptNet's English and Chinese edges, from its dump, conceptnet-lite or kgcap's own index."""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from kgcap.errors import KgcapError
from kgcap.knowledge.dump import dump_columns
from kgcap.knowledge.lite import lite_columns
from kgcap.storage.files import check_format, replacing

INDEX_VERSION = 1


class Edge(NamedTuple):
    start_language: str
    start: str
    start_sense: str
    """The part of speech where ConceptNet gives one: n, v, a, s or r."""
    relation: str
    end_language: str
    end: str
    end_sense: str
    weight: float


IS_ENGLISH = (pc.field("start_language") == "en") & (pc.field("end_language") == "en")
SCHEMA = pa.schema(
    {name: pa.float64() if name == "weight" else pa.string() for name in Edge._fields},
    metadata={"format_version": str(INDEX_VERSION)},
)


def english_edges(terms: Collection[str], source: Path) -> Iterator[Edge]:
    """The edges between English concepts that start or end at one of the terms."""
    for block in read_blocks(source, terms):
        yield from as_edges(touching(block, terms).filter(IS_ENGLISH))


def touching(edges: pa.Table, terms: Collection[str]) -> pa.Table:
    wanted = pa.array(terms, pa.string())
    return edges.filter(pc.or_(*(pc.is_in(edges[end], wanted) for end in ("start", "end"))))


def as_edges(edges: pa.Table) -> Iterator[Edge]:
    for edge in edges.to_pylist():
        yield Edge(**edge | {"relation": _relation_name(edge["relation"])})


def read_blocks(source: Path, terms: Collection[str] | None = None) -> Iterator[pa.RecordBatch]:
    """Stream the edges. Given `terms`, a source may leave out those that touch none of them."""
    with source.open("rb") as file:
        signature = file.read(6)
    if signature.startswith(b"PAR1"):
        return _index_blocks(source)
    blocks = lite_columns(source, terms) if signature == b"SQLite" else dump_columns(source)
    return (pa.record_batch(columns, SCHEMA) for columns in blocks)


def write_index(path: Path, blocks: Iterable[pa.RecordBatch]) -> None:
    """As Parquet: all of its terms can be searched in less time than a B-tree takes to build."""
    options = {"use_dictionary": False, "write_statistics": False}
    with replacing(path) as draft, parquet.ParquetWriter(draft, SCHEMA, **options) as writer:
        for block in blocks:
            writer.write(block)


def _index_blocks(path: Path) -> Iterator[pa.RecordBatch]:
    try:
        with parquet.ParquetFile(path) as index:
            version = (index.schema_arrow.metadata or {}).get(b"format_version")
            check_format(path, "ConceptNet index", version and int(version), INDEX_VERSION)
            yield from index.iter_batches()
    except (pa.ArrowInvalid, OSError) as error:
        raise KgcapError(f"{path} is damaged ({error}). Delete it and run `dvc repro`.") from error


@cache
def _relation_name(spelling: str) -> str:
    """One spelling for the dump's UsedFor and conceptnet-lite's used_for."""
    return "".join(part[:1].upper() + part[1:] for part in re.split("[_/]", spelling))
