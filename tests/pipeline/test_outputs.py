"""Captions written to files, and scored from them."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from kgcap import Captioner, score
from kgcap.data.formats import read_captions
from kgcap.data.locations import with_file_names
from kgcap.errors import KgcapError
from kgcap.outputs.batch import caption_to_files
from kgcap.outputs.files import Captioned, write_output
from kgcap.pipeline.config import paths
from kgcap.storage.files import read_json


@pytest.fixture(scope="module")
def captioner(tiny_run):
    return Captioner.load(tiny_run / paths.BEST_MODEL)


@pytest.fixture
def photos(project, monkeypatch):
    monkeypatch.setenv("PATH", "")  # METEOR takes ten seconds to load.
    Path("photos").mkdir()
    return [Path(shutil.copy(p, "photos")) for p in sorted(project.glob("data/demo/images/test-*"))]


def test_every_way_to_score_a_model_agrees(kgcap, photos):
    def bleu(*command):
        return json.loads(kgcap(*command, "--json").stdout)["Bleu_1"]

    references, expected = paths.captions("test"), read_json(paths.METRICS)["Bleu_1"]
    Path("printed.tsv").write_text(kgcap("caption", "photos").stdout)
    for name in ("out.csv", "out.jsonl", "out.json"):
        assert kgcap("caption", "photos", "--output", name).stdout == ""
    for name in ("printed.tsv", "out.csv", "out.jsonl", "out.json"):
        assert bleu("score", "--references", references, "--predictions", name) == expected > 0
    assert bleu("evaluate", "--captions", references, "--images", "photos") == expected
    written = {Path(photo.name).name: photo.captions[0] for photo in read_captions(Path("out.csv"))}
    given = {photo.name: photo.captions for photo in read_captions(references)}
    assert score(written, given)["Bleu_1"] == expected
    with pytest.raises(KgcapError, match=r"Only one of .* has 'other'"):
        score(written | {"other": "a dog"}, given)


def test_evaluate_leaves_out_training_photos(kgcap, photos):
    every = ("--captions", "data/demo/captions.json", "--images", "data/demo/images")
    done = kgcap("evaluate", *every)
    assert "Left out 8 photos" in done.stderr and "|photos:6|" in done.stdout
    photos[0].unlink()
    some = ("--captions", paths.captions("test"), "--images", "photos")
    assert "test-0000.jpg is missing" in kgcap("evaluate", *some, exit_code=1).stderr


def test_text_stays_text_in_a_csv_file_and_reads_back(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["=1+1.jpg", "@a, b.jpg", "-照片.jpg", "007.jpg"]
    captions = ["=SUM(A1)", '+ a "quoted", dog', "-5 degrees", "'Tis a dog"]
    for name in names:
        Path(name).touch()
    write_output(Path("c.csv"), list(map(Captioned, names, captions, [0.5] * 4)), "en")
    with Path("c.csv").open(encoding="utf-8-sig") as stream:
        assert not [cell for row in csv.reader(stream) for cell in row if cell[0] in "=+-@"]
    read = with_file_names(read_captions(Path("c.csv")), Path())
    assert [(Path(p.name).name, *p.captions) for p in read] == list(
        zip(names, captions, strict=True)
    )


def test_coco_results_use_cocos_numbers(tmp_path):
    names = ["a/COCO_val2014_000000391895.jpg", "000000000042.jpg"]
    write_output(tmp_path / "r.json", [Captioned(name, "a dog", 1) for name in names], "en")
    assert [record["image_id"] for record in read_json(tmp_path / "r.json")] == [391895, 42]


def test_a_printed_line_has_two_cells_whatever_the_name(kgcap, photos):
    shutil.copy(photos[0], "=a\tb\nc.jpg")
    (line,) = kgcap("caption", "=a\tb\nc.jpg").stdout.splitlines()
    assert line.split("\t")[:-1] == [r"./=a\tb\nc.jpg"]


def test_nothing_of_the_users_is_overwritten(kgcap, photos):
    for file in ("out.csv", "photos/test-0000.TXT"):
        Path(file).write_text("mine")
    shutil.copy(photos[1], "photos/test-0001.png")
    assert "exists" in kgcap("caption", "photos", "--output", "out.csv", exit_code=1).stderr
    assert "1 photos have a caption" in kgcap("caption", "photos", "--sidecars").stderr
    assert Path("out.csv").read_text() == "mine"
    printed = dict(line.split("\t") for line in kgcap("caption", "photos").stdout.splitlines())
    read = {f"photos/{photo.name}": photo.captions[0] for photo in read_captions(Path("photos"))}
    assert read == printed | {"photos/test-0000.jpg": "mine"}


def test_a_stopped_run_carries_on(captioner, photos):
    def run(name="out.jsonl", **settings):
        return caption_to_files(captioner, [Path("photos")], Path("out", name), **settings)

    assert len(list(run("whole.jsonl"))) == 3
    stopped = run()
    assert [next(stopped).photo, next(stopped).photo] == photos[:2]
    stopped.close()
    (saved,) = Path("out").glob(".*")
    saved.write_bytes(saved.read_bytes() + b'\n["cut sh')
    assert next(run(knowledge_weight=30)).photo == photos[0]
    photos[1].touch()
    assert [result.photo for result in run()] == photos[1:]
    assert Path("out/out.jsonl").read_text() == Path("out/whole.jsonl").read_text()
    assert not saved.exists()
