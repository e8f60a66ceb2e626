"""Reading word2vec files, in the text and binary formats of the original tool."""

import gzip
import zlib
from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np

from kgcap.errors import KgcapError

_FLOAT = np.dtype("<f4")
_LONGEST_HEADER = 100
_CHUNK_BYTES = 2**20
_NAMING_RULE = "The name must end in .bin or .bin.gz if the file is binary, and only then."
# Where it is in the file, its word, and its numbers, not yet parsed.
_Record = tuple[str, bytes, bytes]


def read_vectors(path: Path, words: Collection[str]) -> dict[str, np.ndarray]:
    """The vectors of those `words` that the file has. Of a word given twice, the first counts."""
    # Words are compared as bytes, since the original tool cuts long ones in mid-character.
    wanted = {word.encode(): word for word in words}
    binary = path.name.removesuffix(".gz").endswith(".bin")
    opener: Any = gzip.open if path.suffix == ".gz" else open
    vectors, found = {}, 0
    try:
        with opener(path, "rb") as stream:
            count, width = _read_header(stream, path)
            records = _binary_records(stream, width) if binary else _text_records(stream)
            for place, word, numbers in records:
                found += 1
                if found == 1 and binary and _is_text(numbers, width):
                    raise KgcapError(f"{path} holds text. Rename it. {_NAMING_RULE}")
                # The first is always parsed, so that a file of the other format fails at once.
                if word in wanted or found == 1:
                    vector = _parse(numbers, width, binary, f"{path}, {place}")
                    if word in wanted:
                        vectors[wanted.pop(word)] = vector
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise KgcapError(
            f"{path} is not a complete gzip file ({error}). Download it again."
        ) from error
    if found != count:
        raise KgcapError(
            f"{path}, line 1, promises {count} words, but the file holds {found} whole ones. "
            f"Download it again, or fix that line. {_NAMING_RULE}"
        )
    return vectors


def _read_header(stream: BufferedReader, path: Path) -> tuple[int, int]:
    fields = stream.readline(_LONGEST_HEADER).removeprefix(BOM_UTF8).split()
    if len(fields) != 2 or not all(field.isdigit() and int(field) for field in fields):
        raise KgcapError(
            f"{path} is not a word2vec file: line 1 must give the number of words and their "
            "width, as in `400000 300`. Add that line to a GloVe file. "
            "A gzipped file's name must end in .gz."
        )
    return int(fields[0]), int(fields[1])


def _text_records(stream: BufferedReader) -> Iterator[_Record]:
    for number, line in enumerate(stream, 2):
        if not line.isspace():
            word, _, numbers = line.partition(b" ")
            yield f"line {number}", word, numbers


def _binary_records(stream: BufferedReader, width: int) -> Iterator[_Record]:
    """Each is a word, a space and its floats. The original tool adds a newline; gensim does not."""
    size, number, unread = width * _FLOAT.itemsize, 0, b""
    while chunk := stream.read(_CHUNK_BYTES):
        unread, start = unread + chunk, 0
        while 0 <= (space := unread.find(b" ", start)) < len(unread) - size:
            word, start = unread[start:space].lstrip(b"\n"), space + 1 + size
            number += 1
            yield f"word {number}", word, unread[space + 1 : start]
        unread = unread[start:]


def _is_text(numbers: bytes, width: int) -> bool:
    """Any bytes can be read as floats, so text under a binary name would give nonsense."""
    first_line = numbers.partition(b"\n")[0]
    return len(first_line) >= 2 * width - 1 > 1 and not first_line.strip(b"0123456789+-.eE \r")


def _parse(numbers: bytes, width: int, binary: bool, where: str) -> np.ndarray:
    if binary:
        vector = np.frombuffer(numbers, _FLOAT)
    else:
        try:
            vector = np.array(numbers.split(), _FLOAT)
        except ValueError as error:
            raise KgcapError(
                f"{where}, is not a word and then numbers, separated by spaces. "
                f"Fix that line. {_NAMING_RULE}"
            ) from error
    if len(vector) != width:
        raise KgcapError(
            f"{where}, has {len(vector)} numbers, but line 1 gives a width of {width}. "
            f"Fix one of them. {_NAMING_RULE}"
        )
    if not np.isfinite(vector).all():
        raise KgcapError(f"{where}, holds NaN or infinity. Fix that vector, or remove it.")
    return vector
