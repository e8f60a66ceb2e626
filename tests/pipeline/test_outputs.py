"""Captions written to files, and scored from them."""

import csv
import json
import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest
import torch
import transformers
from PIL import Image

from kgcap import Captioner, score
from kgcap.data.formats import read_captions
from kgcap.data.locations import with_file_names
from kgcap.errors import KgcapError
from kgcap.outputs.batch import caption_to_files
from kgcap.outputs.files import Captioned, write_output
from kgcap.pipeline.config import paths
from kgcap.storage.files import read_json
from projects import set_params
from tiny_vlm import save_siglip

NO_MATCHER = ("--matcher", "none")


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
    assert bleu("evaluate", "--captions", references, "--images", "photos", *NO_MATCHER) == expected
    written = {Path(photo.name).name: photo.captions[0] for photo in read_captions(Path("out.csv"))}
    given = {photo.name: photo.captions for photo in read_captions(references)}
    assert score(written, given)["Bleu_1"] == expected
    with pytest.raises(KgcapError, match=r"Only one of .* has 'other'"):
        score(written | {"other": "a dog"}, given)


def test_evaluate_leaves_out_training_photos(kgcap, photos):
    every = ("--captions", "data/demo/captions.json", "--images", "data/demo/images")
    done = kgcap("evaluate", *every, *NO_MATCHER)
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


def test_the_coco_server_gets_both_of_its_sets_in_a_zip(kgcap, photos):
    for photo, name in zip(photos[:2], ("val2014", "test2014"), strict=True):
        Path(name).mkdir()
        shutil.copy(photo, f"{name}/COCO_{name}_00000000000{len(name)}.jpg")
    for given, fault in ((["val2014"], "none of"), (["val2014", "photos"], "test-0000.jpg")):
        assert fault in kgcap("caption", *given, "--output", "r.zip", exit_code=1).stderr
    kgcap("caption", "test2014", "val2014", "--output", "r.zip")
    first, second, _ = (entry["caption"] for entry in read_json(paths.COCO_RESULTS))
    with ZipFile("r.zip") as archive:
        assert {name: json.loads(archive.read(name)) for name in archive.namelist()} == {
            "captions_val2014_kgcap_results.json": [{"image_id": 7, "caption": first}],
            "captions_test2014_kgcap_results.json": [{"image_id": 8, "caption": second}],
        }


@torch.no_grad()
def test_match_is_siglips_own_cosine_in_evaluate_and_in_score(kgcap, photos, tmp_path):
    siglip, references = save_siglip(tmp_path / "siglip"), paths.captions("test")
    common = ("--images", "photos", "--matcher", siglip, "--json")
    ours = json.loads(kgcap("evaluate", "--captions", references, *common).stdout)
    files = ("--references", references, "--predictions", paths.COCO_RESULTS)
    scored = json.loads(kgcap("score", *files, *common).stdout)
    assert ours == scored | {"signature": f"beam:3|{scored['signature']}"}
    assert f"|matcher:{siglip}@" in ours["signature"]

    captions = [entry["caption"] for entry in read_json(paths.COCO_RESULTS)]
    model = transformers.AutoModel.from_pretrained(siglip)
    length = model.config.text_config.max_position_embeddings
    text = transformers.AutoTokenizer.from_pretrained(siglip)(
        captions, padding="max_length", max_length=length, truncation=True, return_tensors="pt"
    )
    processor = transformers.AutoImageProcessor.from_pretrained(siglip)
    theirs = model(text.input_ids, **processor(list(map(Image.open, photos)), return_tensors="pt"))
    cosine = (theirs.text_embeds * theirs.image_embeds).sum(1).mean().item()
    assert ours["match"] == pytest.approx(cosine, abs=0.01)
    assert ours["words"] == len(set(" ".join(captions).split()))


def test_samples_are_seeded_and_the_same_through_every_interface(kgcap, captioner, photos):
    def printed(*options):
        return [line.split("\t")[1] for line in kgcap("caption", *options).stdout.splitlines()]

    sampling = ("--temperature", 1.2, "--top-p", 0.95)
    drawn = printed("photos", *sampling, "--seed", 3)
    assert drawn != printed("photos", *sampling)
    assert drawn[::-1] == captioner.caption(photos[::-1], temperature=1.2, top_p=0.95, seed=3)
    kgcap("caption", "photos", *sampling, "--seed", 3, "--output", "out.json")
    assert drawn == [entry["caption"] for entry in read_json(Path("out.json"))]
    starts = printed(photos[0], "--diversity", 99, "--n-best", 4, "--explain", "why.html")
    assert len({caption.split()[0] for caption in starts}) == 4
    assert "no beam" in kgcap("caption", "photos", *sampling, "--beam-size", 2, exit_code=1).stderr


def test_several_models_are_an_ensemble(kgcap, captioner, photos):
    def scores(*folders):
        return [own.candidates[0][1] for own in Captioner.load(folders).results(photos, 1)]

    xe, scst = paths.model("xe"), paths.model("scst")
    assert scores(xe, xe) == pytest.approx(scores(xe), abs=1e-4)
    assert scores(scst, xe) == pytest.approx(scores(xe, scst), abs=1e-4) != scores(xe)
    both = ("caption", "photos", "--model", xe, "--model", scst)
    assert "one model" in kgcap(*both, "--explain", "why.html", exit_code=1).stderr
    set_params(Path(), {"text.vocabulary_size": 9})
    for stage in ("tokenize", "tfidf", "embed", "knowledge", "train-xe"):
        kgcap("stage", stage)
    assert "has another vocabulary" in kgcap(*both, exit_code=1).stderr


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
