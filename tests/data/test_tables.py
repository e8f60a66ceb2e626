import pytest

from kgcap.data.formats import read_captions
from kgcap.errors import KgcapError
from support import real_data

CLEAN = 'image,caption\na.jpg,"A dog, ""Rex"""\nb c.jpg,一只猫\na.jpg,It runs\n'
CAPTIONS = {"a.jpg": ['A dog, "Rex"', "It runs"], "b c.jpg": ["一只猫"]}


def read(folder, text, name="c.csv"):
    (folder / name).write_bytes(text.encode())
    return read_captions(folder / name)


def by_name(photos):
    return {photo.name: photo.captions for photo in photos}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "My photos; 2026,\n\n" + CLEAN.replace("\nb", "\n,\n\nb"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("image,", "File Name, ").replace('jpg,"', 'jpg, "'),
        'Text;id;file_name\n"A dog, ""Rex""";1;a.jpg\n一只猫;2;b c.jpg\nIt runs;3;a.jpg',
        'photo\tcaption 1\tcaption 2\na.jpg\tA dog, "Rex"\tIt runs\nb c.jpg\t一只猫\n',
        'image_name| comment_number| comment\na.jpg| 0| A dog, "Rex"\nb c.jpg| 0| 一只猫\n'
        "a.jpg| 1   It runs",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert by_name(read(tmp_path, text)) == CAPTIONS


def test_a_split_column_is_followed(tmp_path):
    photos = read(tmp_path, "image,caption,split\na,x,Train\nb,y,validation\nc,z,test")
    assert [photo.split for photo in photos] == ["train", "val", "test"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "c.jpg,A dog, running\n", "line 5 .* more cells than the header"),
        (CLEAN + 'c.jpg,"A dog\nd.jpg,A cat\n', "line 5 cannot be read"),
        (CLEAN + "c.jpg,\n", "line 5 has no caption"),
        (CLEAN + ",A dog\n", "line 5 has no photo"),
        ("image,caption,comment\na,b,c\n", "caption, comment could be"),
        ("image,path,caption\na,b,c\n", "image, path could be"),
        ("image,caption,split\na,x,train\na,y,test\n", "line 3: the split of a"),
        ("image,caption,split\na,x,\n", "line 2: the split of a"),
        ("a.jpg,A dog\n", "needs a header"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, text, message):
    with pytest.raises(KgcapError, match=message):
        read(tmp_path, text)


def test_kaggles_flickr8k_table_holds_the_token_files_captions():
    table, tokens = (
        by_name(read_captions(real_data(f"flickr8k/{name}")))
        for name in ("captions.txt", "Flickr8k.token.txt")
    )
    assert len(table) == 8091 and table == {name: tokens[name] for name in table}


def test_flickr30ks_row_that_lacks_a_pipe():
    last = read_captions(real_data("formats/results.csv"))[-1]
    assert (last.name, last.captions) == ("2199200615.jpg", ["A dog runs across the grass ."])
