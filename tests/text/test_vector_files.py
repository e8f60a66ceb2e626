import gzip
import struct

import numpy as np
import pytest

from kgcap.errors import KgcapError
from kgcap.text.vector_files import read_vectors

DOG = "狗".encode()
# As gensim 4.4 wrote them.
GENSIM_TEXT = b"3 2\ndog 0.5 -2.0\n\xe7\x8b\x97 1e-05 10.0\ncat 0.0 1.0\n"
GENSIM_BINARY = (
    b"3 2\ndog \x00\x00\x00?\x00\x00\x00\xc0\xe7\x8b\x97 \xac\xc5'7\x00\x00 A"
    b"cat \x00\x00\x00\x00\x00\x00\x80?"
)
# The original tool starts with </s>, ends every record with a newline, and may cut a word short.
RECORDS = [(b"</s>", 0, 0), (DOG[:2], 1, 1), (b"dog", 0.5, -2), (DOG, 1e-5, 10)]
C_TEXT = b"4 2\n" + b"".join(b"%s %f %f \n" % record for record in RECORDS)
C_BINARY = b"4 2\n" + b"".join(b"%s %s\n" % (w, struct.pack("<2f", *v)) for w, *v in RECORDS)


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("gensim.txt", GENSIM_TEXT),
        ("gensim.bin", GENSIM_BINARY),
        ("c.txt", C_TEXT),
        ("c.bin", C_BINARY),
        ("windows.txt", b"\xef\xbb\xbf" + GENSIM_TEXT.replace(b"\n", b"\r\n") + b"\r\n"),
        ("repeated.txt", GENSIM_TEXT.replace(b"cat", b"dog")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_the_words_asked_for_are_kept(tmp_path, name, content, zipped):
    path = tmp_path / (f"{name}.gz" if zipped else name)
    path.write_bytes(gzip.compress(content) if zipped else content)
    vectors = read_vectors(path, ["狗", "dog", "absent"])
    assert list(vectors) == ["dog", "狗"]
    assert np.array_equal(list(vectors.values()), np.float32([[0.5, -2], [1e-5, 10]]))


def test_a_binary_file_of_several_megabytes_is_read_exactly(tmp_path):
    given = np.random.default_rng(0).standard_normal((3000, 300), np.float32)
    records = (b"%d %s\n" % (number, row.tobytes()) for number, row in enumerate(given))
    (path := tmp_path / "v.bin").write_bytes(b"3000 300\n" + b"".join(records))
    vectors = read_vectors(path, [str(number) for number in range(3000)])
    assert np.array_equal(list(vectors.values()), given)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("glove.txt", b"dog 0.1 0.2\n", " is not a word2vec file: line 1"),
        ("empty.txt", b"", " is not a word2vec file: line 1"),
        ("zipped.txt", gzip.compress(GENSIM_TEXT), " is not a word2vec file.*end in .gz"),
        ("short.txt", b"2 2\ncat 1 2\ndog 1\n", ", line 3, has 1 numbers"),
        ("commas.txt", b"2 2\ncat 1 2\ndog 0,1 0,2\n", ", line 3, is not a word and then numbers"),
        ("nan.txt", b"2 2\ncat 1 2\ndog nan 1\n", ", line 3, holds NaN"),
        ("nan.bin", b"1 2\ndog " + struct.pack("<2f", np.nan, 1), ", word 1, holds NaN"),
        ("cut.txt", b"3 2\ncat 1 2\ndog 1 2\n", ", line 1, promises 3 words.*holds 2"),
        ("long.txt", b"1 2\ncat 1 2\ndog 1 2\n", ", line 1, promises 1 words.*holds 2"),
        ("cut.bin", GENSIM_BINARY[:-1], ", line 1, promises 3 words.*holds 2"),
        ("cut.bin.gz", gzip.compress(GENSIM_BINARY)[:-12], " is not a complete gzip file"),
        ("plain.txt.gz", GENSIM_TEXT, " is not a complete gzip file"),
        ("binary.txt", C_BINARY, ", line 2, .*must end in .bin"),
        ("text.bin", GENSIM_TEXT, " holds text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_place(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(KgcapError, match=name + message):
        read_vectors(tmp_path / name, ["dog"])
