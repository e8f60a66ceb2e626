import json
import random
import subprocess
import sys

import pytest
from pycocoevalcap.meteor.meteor import Meteor

from kgcap.errors import KgcapError
from kgcap.metrics.scores import Scorer
from support import awkward_text, needs_java, real_data

REFERENCES = {
    "images": [{"id": n, "file_name": f"{name}.jpg"} for n, name in enumerate("abc")],
    "annotations": [
        {"image_id": 0, "caption": "A dog runs on grass."},
        {"image_id": 1, "caption": "Two men ride red bikes."},
        {"image_id": 2, "caption": "The cat sleeps all day."},
    ],
}
RIGHT = [
    (0, "a dog runs on grass"),
    ("b.jpg", "Two men ride red bikes"),
    ("2", "the cat sleeps all day"),
]


@pytest.fixture
def score_without_java(kgcap, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))

    def score(predictions, *options, exit_code=0):
        records = [{"image_id": key, "caption": caption} for key, caption in predictions]
        (tmp_path / "p.json").write_text(json.dumps(records))
        (tmp_path / "r.json").write_text(json.dumps(REFERENCES))
        files = ("--references", "r.json", "--predictions", "p.json")
        return kgcap("score", *files, *options, exit_code=exit_code)

    return score


@needs_java
@pytest.mark.parametrize(("tokenizer", "cider"), [("none", 0.599791), ("spacy", 0.599895)])
def test_the_published_fakecap_scores(kgcap, tokenizer, cider):
    """gts.json is tokenised. A second pass, the PTB's too, takes the stop off one "bat."."""
    folder = real_data("coco-fakecap")
    predictions = folder / "captions_val2014_fakecap_results.json"
    files = ("--references", folder / "gts.json", "--predictions", predictions)
    scores = json.loads(kgcap("score", *files, "--tokenizer", tokenizer, "--json").stdout)
    assert f"tok:{tokenizer}|photos:1000" in scores.pop("signature")
    assert scores.pop("METEOR") == pytest.approx(0.195, abs=5e-4)
    bleu = {"Bleu_1": 0.579400, "Bleu_2": 0.404391, "Bleu_3": 0.278536, "Bleu_4": 0.190829}
    assert scores == pytest.approx(bleu | {"ROUGE_L": 0.396253, "CIDEr": cider}, abs=1e-6)


@needs_java
def test_meteor_is_pycocoevalcaps_whatever_the_line_breaks_or_locale(monkeypatch):
    theirs = Meteor()
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    references = [["a dog\rruns\u2028fast", "the ||| puppy"], ["two\nmen ride"], ["a cat"]]
    with Scorer(references, "ptb") as scorer:
        ours = scorer.score(["a dog is\x0brunning", "men on bikes", "..."])["METEOR"]
    expected, _ = theirs.compute_score(
        {0: ["a dog runs fast", "the | | | puppy"], 1: ["two men ride"], 2: ["a cat"]},
        {0: ["a dog is running"], 1: ["men on bikes"], 2: [""]},
    )
    assert 0 < ours == expected


def test_without_java_only_meteor_is_missing_and_the_output_says_why(score_without_java):
    result = score_without_java(RIGHT, "--json")
    scores = json.loads(result.stdout)
    assert "Java" in scores.pop("note") and "Java" in result.stderr
    assert "lang:en|unit:word|tok:spacy|photos:3|refs:1|" in scores.pop("signature")
    perfect = {f"Bleu_{n}": 1 for n in range(1, 5)} | {"ROUGE_L": 1, "CIDEr": 10}
    assert scores == pytest.approx(perfect)
    assert "needs Java" in score_without_java(RIGHT, "--tokenizer", "ptb", exit_code=1).stderr


@pytest.mark.parametrize(
    ("predictions", "cause"),
    [
        (RIGHT[:2], "no caption for 1 of the 3 photos"),
        ([*RIGHT, (9, "x")], "match no photo of r.json: 9"),
        ([*RIGHT, ("a.jpg", "x")], "several captions for a.jpg"),
        ([(0, None)], "record 0"),
        ([], "must hold a list"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(score_without_java, predictions, cause):
    assert cause in score_without_java(predictions, exit_code=1).stderr


def test_a_subset_is_scored_when_asked_for(score_without_java):
    printed = score_without_java(RIGHT[:2], "--subset").stdout
    assert "CIDEr      10.0000" in printed and "photos:2" in printed


def test_two_systems_are_compared_on_the_same_photos(score_without_java, tmp_path):
    worse = [*RIGHT[:2], (2, "nothing")]
    records = [{"image_id": key, "caption": caption} for key, caption in reversed(worse)]
    (tmp_path / "b.json").write_text(json.dumps(records))
    scores = json.loads(score_without_java(RIGHT, "--baseline", "b.json", "--json").stdout)
    expected = {"baseline": 20 / 3, "gain": 10 / 3, "low": 0, "high": 10}
    assert scores["comparison"]["CIDEr"] == pytest.approx(expected)
    assert "+3.333 (+0.000 to +10.000)" in score_without_java(RIGHT, "--baseline", "b.json").stdout
    refused = score_without_java(RIGHT[:2], "--baseline", "b.json", "--subset", exit_code=1)
    assert "has c.jpg" in refused.stderr


def test_one_photo_is_refused():
    with pytest.raises(KgcapError, match="always 0"):
        Scorer([["a dog"]])


@needs_java
@pytest.mark.parametrize("tokenizer", ["spacy", "ptb", "none"])
def test_awkward_captions_stay_with_their_own_photos_in_every_metric(tokenizer):
    """Every other photo has junk, and the ones between must still get their perfect scores."""
    rng = random.Random(0)
    junk = ["a\nb", "a\rb", "a\u2028b", "a\x0bb", "a ||| b", "2 \u00d7 3", "...", "|||", ""]
    junk += [awkward_text(rng) for _ in range(20)]
    captions = [text for n, bad in enumerate(junk) for text in (bad, f"photo {n} of a dog")]
    with Scorer([[text] for text in captions], tokenizer) as scorer:
        for name, measure in scorer.measure(captions).items():
            each = measure.of_means(measure.by_photo[1::2])
            assert each == pytest.approx(10 if name == "CIDEr" else 1), name


READ_ONLY = """
import os, sys, kgcap
installed = (sys.prefix, os.path.dirname(kgcap.__file__))

def refuse_writes(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if (writes or event == "os.mkdir") and os.path.abspath(str(arguments[0])).startswith(installed):
        raise PermissionError(arguments[0])

sys.addaudithook(refuse_writes)
from kgcap.metrics.scores import Scorer
for settings in ({"tokenizer": "ptb"}, {"language": "zh"}):
    with Scorer([["a dog runs on grass"], ["two men ride red bikes"]], **settings) as scorer:
        print(scorer.score(["a dog runs on grass", "two men ride red bikes"])["CIDEr"])
"""


@needs_java
def test_a_read_only_install_scores_the_same():
    """Permissions would not stop root, so Python's audit hook refuses the writes."""
    assert subprocess.check_output([sys.executable, "-Bc", READ_ONLY]).split() == [b"10.0"] * 2
