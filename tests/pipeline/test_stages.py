"""Stages run one by one, on a tiny demo."""

import json
from pathlib import Path
from unittest.mock import ANY

import pytest

from kgcap.storage.files import read_json, write_json
from projects import set_params

pytestmark = pytest.mark.usefixtures("project")


@pytest.fixture
def without_java(monkeypatch):
    """METEOR takes ten seconds to load."""
    monkeypatch.setenv("PATH", "")


def edit_json(name, change):
    content = read_json(Path(name))
    change(content)
    write_json(Path(name), content)


def test_held_out_captions_reach_nothing_that_is_learned(kgcap):
    def rewrite(content):
        for image in content["images"][8:]:
            image["sentences"] = [{"raw": "a zebra zebra on the grass"}] * 5

    learned = [Path("data/kgcap/tokens/vocabulary.json"), Path("data/kgcap/embeddings.safetensors")]
    learned += Path("data/kgcap/tfidf").iterdir()
    before = [path.read_bytes() for path in learned]
    edit_json("data/demo/captions.json", rewrite)
    for stage in ("prepare", "tokenize", "tfidf", "embed"):
        kgcap("stage", stage)
    assert "zebra" in Path("data/kgcap/captions/val.json").read_text()
    assert [path.read_bytes() for path in learned] == before


def test_a_photo_with_no_word_in_its_captions_is_named(kgcap):
    edit_json("data/demo/captions.json", lambda c: c["images"][0].update(sentences=[{"raw": "."}]))
    kgcap("stage", "prepare")
    assert "No caption of train-0000.jpg" in kgcap("stage", "tokenize", exit_code=1).stderr


@pytest.mark.parametrize(
    ("min_count", "max_length", "stored", "unknown", "cut_off"),
    [("auto", "auto", 55, "0.0%", "0.0%"), (5, 20, 20, "50.0%", "63.0%")],
)
def test_long_captions_of_rare_words(kgcap, min_count, max_length, stored, unknown, cut_off):
    def rewrite(content):
        for photo, image in enumerate(content["images"]):
            words = [f"{['dog', 'cat'][n % 2]} word{photo}x{n}" for n in range(27)]
            image["sentences"] = [{"raw": " ".join(words)}]

    edit_json("data/demo/captions.json", rewrite)
    limits = {"text.min_count": min_count, "model.max_length": max_length}
    set_params(Path(), limits | {"embed.words": 1000, "xe.epochs": 1})
    for stage in ("prepare", "tokenize", "tfidf", "embed", "knowledge", "train-xe"):
        printed = kgcap("stage", stage).stderr
    assert f"{unknown} of the training words become <unk>" in printed
    assert f"{cut_off} of the training words are cut off, at max_length {stored}" in printed
    assert ("Raise model.max_length" in printed) == (max_length != "auto")
    assert read_json(Path("data/kgcap/models/xe/model.json"))["network"]["max_length"] == stored


def test_a_missing_input_says_what_to_do(kgcap):
    Path("data/kgcap/photos/train.json").unlink()
    message = kgcap("stage", "features", "--split", "train", exit_code=1).stderr
    assert "data/kgcap/photos/train.json" in message and "run that stage first" in message
    set_params(Path(), {"embed.vectors": "absent.bin"})
    assert "change embed.vectors" in kgcap("stage", "check", exit_code=1).stderr


@pytest.mark.usefixtures("without_java")
@pytest.mark.parametrize(("scst_cider", "shipped"), [(99.0, "scst"), (-1.0, "xe")])
def test_the_best_model_on_validation_ships(kgcap, scst_cider, shipped):
    edit_json(
        "data/kgcap/models/scst/model.json", lambda m: m["validation"].update(CIDEr=scst_cider)
    )
    kgcap("stage", "evaluate")
    scores = read_json(Path(f"results/test/{shipped}-scores.json"))
    assert read_json(Path("results/metrics.json")) == scores | {"model": shipped, "val_CIDEr": ANY}
    folders = (Path("results/model"), Path("data/kgcap/models", shipped))
    assert len({(folder / "weights.safetensors").read_bytes() for folder in folders}) == 1
    assert read_json(folders[0] / "model.json") == read_json(folders[1] / "model.json")


@pytest.mark.usefixtures("without_java")
def test_the_score_command_repeats_evaluate(kgcap):
    files = ("--references", "data/kgcap/captions/test.json")
    files += ("--predictions", "results/test/xe-captions.json")
    again = json.loads(kgcap("score", *files, "--json").stdout)
    first = read_json(Path("results/test/xe-scores.json"))
    assert first["signature"] == f"beam:3|{again['signature']}"
    assert all(first[key] == again[key] for key in ("Bleu_1", "Bleu_4", "ROUGE_L", "CIDEr"))


@pytest.mark.usefixtures("without_java")
def test_knowledge_word_attention_and_scst_can_be_left_out(kgcap):
    off = {"lambda": 0, "knowledge.source": None, "model.word_attention": "none", "scst.epochs": 0}
    set_params(Path(), off)
    for stage in ("check", "conceptnet", "knowledge", "train-xe", "train-scst", "evaluate"):
        kgcap("stage", stage)
    kgcap("stage", "report")
    assert "Knowledge boosted" not in Path("results/report.html").read_text()
    assert read_json(Path("results/metrics.json"))["model"] == "xe"
    assert read_json(Path("results/test/scst-scores.json")) == {}


@pytest.mark.usefixtures("without_java")
def test_the_ptb_tokenizer_without_java_is_refused_before_any_work(kgcap):
    set_params(Path(), {"evaluate.tokenizer": "ptb"})
    assert "needs Java" in kgcap("stage", "check", exit_code=1).stderr


def test_the_knowledge_command_reads_the_projects_source(kgcap):
    assert kgcap("knowledge", "horse").stdout.split() == [
        *("horse", "Self", "1.000", "run", "CapableOf", "1.000", "grass", "Desires", "0.500")
    ]
