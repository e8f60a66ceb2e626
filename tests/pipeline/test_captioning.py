"""`kgcap caption` and `Captioner`, on a tiny demo's model."""

import io
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image

from kgcap import Captioner, UnreadablePhotos
from kgcap.errors import KgcapError
from kgcap.pipeline.config import paths
from kgcap.storage.files import read_json, write_json
from projects import set_params


@pytest.fixture(scope="module")
def captioner(tiny_run):
    return Captioner.load(tiny_run / "results/model")


@pytest.fixture
def photos(tiny_run, tmp_path, monkeypatch):
    """The test photos, in a folder that has only them and a copy of the model."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny_run / "results/model", "model")
    Path("photos").mkdir()
    originals = sorted(tiny_run.glob("data/demo/images/test-*"))
    return [Path(shutil.copy(photo, "photos")) for photo in originals]


def test_files_folders_pil_images_and_bytes_get_the_same(captioner, photos):
    expected = [result.candidates for result in captioner.results(photos)]
    assert len({candidates[0].log_probability for candidates in expected}) == 3
    contents = [photo.read_bytes() for photo in photos]
    in_memory = (map(Image.open, photos), contents, map(io.BytesIO, contents))
    for given in ("photos", map(str, photos), *in_memory):
        assert [result.candidates for result in captioner.results(given)] == expected
    for one in (Image.open(photos[1]), contents[1], io.BytesIO(contents[1])):
        assert captioner.caption(one) == [expected[1][0].caption]
    with pytest.raises(UnreadablePhotos, match="A photo of 4 bytes cannot be read"):
        captioner.caption(b"none")


def test_threads_share_a_captioner(captioner, photos):
    def work(job):
        return next(captioner.results(job[0], knowledge_weight=job[1])).candidates

    jobs = [(photo, weight) for photo in photos for weight in (0, 30)]
    with ThreadPoolExecutor(len(jobs)) as pool:
        assert list(pool.map(work, jobs)) == list(map(work, jobs))


def test_an_unreadable_photo_is_named_and_the_rest_are_captioned(kgcap, captioner, photos):
    Path("photos/empty.JPG").touch()
    Path("photos/._test-0000.jpg").touch()
    Path("photos/notes.txt").touch()
    Image.open(photos[0]).save("photos/我的 照片.WEBP")
    done = kgcap("caption", "photos", "gone.png", "--model", "model", "--json", exit_code=1)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["image"] for line in lines] == [*map(str, photos), "photos/我的 照片.WEBP"]
    assert all(text in done.stderr for text in ("empty.JPG cannot", "gone.png cannot", "2 of 6"))
    with pytest.raises(UnreadablePhotos, match=r"gone\.png") as raised:
        captioner.caption(["gone.png", photos[0]])
    assert raised.value.captions == [None, lines[0]["caption"]]


def test_the_n_best_and_lambda(kgcap, captioner, photos):
    options = ("--model", "model", "--n-best", "5", "--lambda", "30", "--json")
    line = json.loads(kgcap("caption", photos[0], *options).stdout)
    assert len({entry["caption"] for entry in line["n_best"]}) == 5
    before = captioner.caption(photos[0])
    assert [line["caption"]] == captioner.caption(photos[0], 5, knowledge_weight=30) != before
    assert captioner.caption(photos[0]) == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"beam_size": 2, "n_best": 3}, "beam of 2 cannot give the 3 best"),
        ({"beam_size": 1_000_000}, "beam size of 1000000 is out of range.* 1 to 256"),
        ({"n_best": 1_000_000}, "the 1000000 best. Ask for 1 to 256"),
        ({"knowledge_weight": float("nan")}, "lambda is nan"),
        ({"photos": "model"}, "model contains no photos"),
    ],
)
def test_what_cannot_be_done_is_refused(captioner, photos, settings, message):
    with pytest.raises(KgcapError, match=message):
        list(captioner.results(**{"photos": photos} | settings))


def test_explain_never_writes_over_a_photo(kgcap, photos):
    before = photos[0].read_bytes()
    assert "end in .html" in kgcap("caption", "--explain", *photos, exit_code=1).stderr
    assert photos[0].read_bytes() == before


def test_a_missing_model_and_a_pickled_detector_are_refused(kgcap, photos):
    assert "results/model is not a complete" in kgcap("caption", photos[0], exit_code=1).stderr
    description = read_json(Path("model/model.json"))
    description["features"].update(backend="detectron2", detectron2={"weights": "model/w.pkl"})
    write_json(Path("model/model.json"), description)
    with pytest.raises(KgcapError, match=r"model/w\.pkl.*--trust-detector"):
        Captioner.load("model")


def test_captioning_needs_no_tokeniser_or_project(photos):
    code = "import sys, kgcap; kgcap.Captioner.load('model').caption('photos'); print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"spacy", "jieba", "dvc", "pycocoevalcap"} & set(imported)


@pytest.mark.usefixtures("project")
def test_the_model_keeps_the_beam_that_it_was_scored_with(kgcap, monkeypatch):
    monkeypatch.setenv("PATH", "")  # METEOR takes ten seconds to load.
    set_params(Path(), {"evaluate.beam_size": 1})
    kgcap("stage", "evaluate")
    evaluated = read_json(paths.COCO_RESULTS)
    files = [f"data/demo/images/{entry['image_id']}" for entry in evaluated]
    assert kgcap("caption", *files).stdout.splitlines() == [
        f"{file}\t{entry['caption']}" for file, entry in zip(files, evaluated, strict=True)
    ]
    assert read_json(paths.BEST_MODEL / "model.json")["decoding"]["beam_size"] == 1
