"""Streaming ConceptNet's assertions dump, a block of columns at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from kgcap.errors import KgcapError
from kgcap.storage.files import read_lines

_COLUMNS = ["uri", "relation", "start", "end", "notes"]
_BLOCK_BYTES = 2**22


def dump_columns(path: Path) -> Iterator[list[pa.Array]]:
    """The edges among English and Chinese concepts, in the columns of `edges.Edge`."""
    for start, relation, end, weight in dump_edges(path):
        yield [*_concept(start), relation, *_concept(end), weight]


def dump_edges(path: Path) -> Iterator[list[pa.Array]]:
    """The same edges as their start's URI, relation, end's URI and weight."""
    reading = csv.ReadOptions(column_names=_COLUMNS, block_size=_BLOCK_BYTES)
    parsing = csv.ParseOptions(delimiter="\t", quote_char=False)
    as_text = dict.fromkeys(_COLUMNS[1:], pa.string())
    converting = csv.ConvertOptions(column_types=as_text, include_columns=list(as_text))
    any_wanted = False
    try:
        for block in csv.open_csv(path, reading, parsing, converting):
            if len(wanted := block.filter(pc.and_(*map(_is_wanted, block.columns[1:3])))):
                any_wanted = True
                relation, start, end, notes = wanted.columns
                name = pc.binary_slice(relation.view(pa.binary()), 3, 99).view(pa.string())
                yield [start, name, end, _weight(notes)]
    except (ValueError, OSError) as error:
        _explain(path, error)
    if not any_wanted:
        raise KgcapError(f"{path} has no English or Chinese edge. Use ConceptNet's dump.")


def _is_wanted(concepts: pa.Array) -> pa.Array:
    return pc.or_(pc.starts_with(concepts, "/c/en/"), pc.starts_with(concepts, "/c/zh/"))


def _concept(uris: pa.Array) -> list[pa.Array]:
    """From /c/en/surfboard/n/wn/artifact to en, surfboard and n."""
    parts = pc.split_pattern(pc.binary_join_element_wise(uris, "", "/"), "/")
    return [pc.list_element(parts, index) for index in (2, 3, 4)]


def _weight(notes: pa.Array) -> pa.Array:
    """Parsing all the JSON would take longer than everything else together."""
    if not pc.all(pc.ends_with(notes, "}")).as_py():
        raise ValueError("a line is cut short")
    after_key = pc.list_element(pc.split_pattern(notes, '"weight":', max_splits=1, reverse=True), 1)
    number = pc.list_element(pc.split_pattern(after_key, ",", max_splits=1), 0)
    return pc.ascii_trim(number, " }").cast(pa.float64())


def _explain(path: Path, error: Exception) -> NoReturn:
    """Arrow does not say which line it failed on, so look for it."""
    for number, line in read_lines(path):
        if line.count("\t") != 4 or '"weight":' not in line or not line.endswith("}"):
            raise KgcapError(
                f"{path}, line {number}: a ConceptNet assertion has five columns between tabs, "
                'and the last is JSON with a "weight". Fix the line, or download the dump again.'
            ) from error
    raise KgcapError(f"{path} is not ConceptNet's dump ({error}). Download it again.") from error
