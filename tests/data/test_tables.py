import csv
import io
import logging

import pytest

from kgcap.data.formats import read_captions
from kgcap.data.readers.reading import NamedColumns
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
        CLEAN.replace("image,caption\n", ""),
        CLEAN.replace("image,caption", "图片,描述"),
        CLEAN.replace("image,caption", "Datei,Bildunterschrift"),
        CLEAN.replace("a.jpg,It", "image,caption\na.jpg,It"),
        'a.jpg\tA dog, "Rex"\nb c.jpg\t一只猫\na.jpg\tIt runs',
        'a.jpg A dog, "Rex"\nb c.jpg 一只猫\na.jpg It runs',
        CLEAN.replace("image,", "File Name, ").replace('jpg,"', 'jpg, "'),
        'Text;id;file_name\n"A dog, ""Rex""";1;a.jpg\n一只猫;2;b c.jpg\nIt runs;3;a.jpg',
        'photo\tcaption 1\tcaption 2\na.jpg\tA dog, "Rex"\tIt runs\nb c.jpg\t一只猫\n',
        'image_name| comment_number| comment\na.jpg| 0| A dog, "Rex"\nb c.jpg| 0| 一只猫\n'
        "a.jpg| 1   It runs",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert by_name(read(tmp_path, text)) == CAPTIONS


@pytest.mark.parametrize("name", ["split", "Set", "usage"])
def test_a_split_column_is_followed(tmp_path, name):
    photos = read(tmp_path, f"image,caption,{name}\na,x,Train\nb,y,validation\nc,z,test")
    assert [photo.split for photo in photos] == ["train", "val", "test"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "c.jpg,A dog, running\n", "line 5 .* more cells than the header"),
        (CLEAN + 'c.jpg,"A dog\nd.jpg,A cat\n', "line 5 cannot be read"),
        (CLEAN + "c.jpg,\n", "line 5 has no caption"),
        (CLEAN + ",A dog\n", "line 5 has no photo"),
        ("image,caption_en,description\na,b,c\n", "'caption_en', 'description' could be"),
        ("image,caption_en,caption_de\na,b,c\n", "'caption_en', 'caption_de' could be"),
        ("image,Bildtext,Comments\na,b,c\n", "'Bildtext', 'Comments' could be"),
        ("image,path,caption\na,b,c\n", "'image', 'path' could be"),
        ('image,caption\na.jpg,"Stop\nb.jpg,A cat\nc.jpg,32"\n', "line 2 .* left open"),
        ("image,caption\na.jpg,\"['A dog', 'A c...\"\n", "line 2 .* cut short"),
        ("image,caption,split\na,x,train\na,y,test\n", "line 3 gives a the split"),
        ("image,caption,split\na,x,\n", "line 2 gives a the split"),
        ("a.cr2,A dog\nb.jpg,A cat\n", "line 1 .* add a header"),
        ("a.jpg,A dog,Rex\n", "'column 2', 'column 3' could be"),
    ],
)
def test_what_is_unclear_is_named(tmp_path, text, message):
    with pytest.raises(KgcapError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("header", "read_columns", "left"),
    [
        ("Filename,Alt text,Comments,Set", "B", "'Comments', 'Set'"),
        ("image,description,caption,caption_source", "C", "'description', 'caption_source'"),
        ("image,caption,second caption,Caption (alt)", "BCD", None),
        ("image,caption_a,caption_b,imageCaption3", "BCD", None),
        ("image,prompt,text,author", "C", "'prompt', 'author'"),
    ],
)
def test_the_right_columns_are_read_and_the_rest_are_named(
    tmp_path, caplog, header, read_columns, left
):
    caplog.set_level(logging.INFO, "kgcap")
    assert by_name(read(tmp_path, f"{header}\na.jpg,B,C,D")) == {"a.jpg": list(read_columns)}
    assert f"Not read: {left}." in caplog.text if left else "Not read" not in caplog.text


def test_named_columns_decide(tmp_path):
    (tmp_path / "c.csv").write_text("thumbnail,full,en,de\nt.jpg,a.jpg,A dog,Ein Hund")
    photos = read_captions(tmp_path / "c.csv", NamedColumns("full", ["de"]))
    assert by_name(photos) == {"a.jpg": ["Ein Hund"]}
    with pytest.raises(KgcapError, match=r"named 'fr'\. Name one of these: 'thumbnail', 'full'"):
        read_captions(tmp_path / "c.csv", NamedColumns("full", ["fr"]))


@pytest.mark.parametrize(
    ("cell", "captions"),
    [
        ("['A dog', \"It's wet\"]", ["A dog", "It's wet"]),
        ("['A dog'\n 'It runs']", ["A dog", "It runs"]),
        ("('A dog', 'It runs')", ["A dog", "It runs"]),
        ('["A caf\\u00e9 \\ud83d\\udc15"]', ["A café 🐕"]),
        ('{"text": ["A dog", "It runs"]}', ["A dog", "It runs"]),
        ("[{'raw': 'A dog', 'id': 3}]", ["A dog"]),
        ("[Untitled] Rex's bone [sic]", ["[Untitled] Rex's bone [sic]"]),
        ("[1920]", ["[1920]"]),
        ("A dog.\nIt runs.", ["A dog.\nIt runs."]),
        ("<start> A dog <end> <pad>", ["A dog"]),
        ("startseq a dog endseq", ["a dog"]),
        ("A key marked <end> of a Canon EOS", ["A key marked <end> of a Canon EOS"]),
    ],
)
def test_structure_in_a_cell_is_not_taken_for_words(tmp_path, cell, captions):
    csv.writer(text := io.StringIO()).writerows([["image", "caption"], ["a.jpg", cell]])
    assert by_name(read(tmp_path, text.getvalue())) == {"a.jpg": captions}


def test_tabs_need_no_quoting(tmp_path):
    captions = ['"Stop sign', '"Rex" sleeps', 'A TV of 32"']
    rows = "".join(f"{number}.jpg\t{text}\n" for number, text in enumerate(captions))
    assert [p.captions[0] for p in read(tmp_path, f"image\tcaption\n{rows}")] == captions


def test_all_faults_are_named_together(tmp_path):
    with pytest.raises(KgcapError) as raised:
        read(tmp_path, CLEAN + "c.jpg,\nd.jpg,a,b\n,A cow\n" + "e.jpg,\n" * 30)
    assert all(f"line {number} has" in str(raised.value) for number in (5, 6, 7))
    assert "13 more records" in str(raised.value)


def test_kaggles_flickr8k_table_holds_the_token_files_captions():
    table, tokens = (
        by_name(read_captions(real_data(f"flickr8k/{name}")))
        for name in ("captions.txt", "Flickr8k.token.txt")
    )
    assert len(table) == 8091 and table == {name: tokens[name] for name in table}


def test_flickr30ks_row_that_lacks_a_pipe():
    last = read_captions(real_data("formats/results.csv"))[-1]
    assert (last.name, last.captions) == ("2199200615.jpg", ["A dog runs across the grass ."])
