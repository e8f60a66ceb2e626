"""The Chinese stages, on a tiny demo."""

from pathlib import Path

import pytest

from kgcap.data.formats import read_captions
from kgcap.data.photo import Photo
from kgcap.data.readers.coco import write_coco
from kgcap.pipeline.stages import STAGES
from kgcap.storage.files import read_json
from kgcap.text.scripts import has_chinese
from projects import set_params

pytestmark = pytest.mark.usefixtures("project")
BUT_FEATURES = [stage for stage in STAGES if stage not in ("fingerprint", "features")]


@pytest.mark.parametrize(("architecture", "unit"), [("lstm", "word"), ("rnn", "char")])
def test_the_demo_in_chinese(kgcap, architecture, unit):
    set_params(
        Path(), {"text.language": "zh", "text.unit": unit, "model.architecture": architecture}
    )
    for stage in BUT_FEATURES:
        kgcap("stage", stage)
    vocabulary = read_json(Path("results/model/vocabulary.json"))["words"]
    assert (max(map(len, vocabulary)) == 1) == (unit == "char")
    boosted = read_json(Path("results/model/knowledge.json"))["words"].values()
    assert any(boosted) and all(has_chinese(word) for words in boosted for word, _, _ in words)
    assert " " not in "".join(
        e["caption"] for e in read_json(Path("results/test/xe-captions.json"))
    )
    metrics = read_json(Path("results/metrics.json"))
    assert "lang:zh|unit:word|tok:jieba" in metrics["signature"] and "METEOR" not in metrics
    assert kgcap("knowledge", "horse").stdout.split()[0] == "马"


def test_chinese_captions_under_an_english_setting_are_refused(kgcap):
    set_params(Path(), {"text.language": "zh"})
    for stage in ("demo", "prepare"):
        kgcap("stage", stage)
    set_params(Path(), {"text.language": "en"})
    for stage in ("tokenize", "evaluate"):
        assert "Set text.language to zh" in kgcap("stage", stage, exit_code=1).stderr


def test_translations_train_and_references_given_apart_test(kgcap):
    people = [Photo(f"test-000{n}", n, [f"Satz {n} von Menschen"]) for n in range(2)]
    write_coco(Path("people.json"), people)
    translate = {"model": "google-t5/t5-small", "prefix": "translate English to German: "}
    set_params(
        Path(), {"data.test_captions": "people.json", "translate": translate | {"beam_size": 1}}
    )
    for stage in ("prepare", "translate"):
        kgcap("stage", stage)
    assert "Set text.language to de" in kgcap("stage", "tokenize", exit_code=1).stderr
    set_params(Path(), {"text.language": "de", "lambda": 0})
    kgcap("stage", "tokenize")
    words = read_json(Path("data/kgcap/tokens/vocabulary.json"))["words"]
    assert "auf" in words and "menschen" not in words and "there" not in words
    tested = read_captions(Path("data/kgcap/translated/test.json"))
    assert [(p.name, p.captions) for p in tested] == [(f"{p.name}.jpg", p.captions) for p in people]


def test_the_study_of_units_needs_chinese(kgcap):
    Path("dvc.lock").write_text("So `dvc checkout` would fail, if a refused study ran it.")
    assert "Set text.language to zh" in kgcap("study", "units", exit_code=1).stderr
