"""`kgcap score` on other projects' files, and in other languages."""

import json

import pytest

from kgcap.data.formats import read_captions

ENGLISH = ["a red kettle on a stove", "two ducks cross the path"]


@pytest.fixture
def score(kgcap, tmp_path, monkeypatch):
    def run(references, predictions, *options):
        if isinstance(references[0], str):
            references = {f"{n}.jpg": [text] for n, text in enumerate(references)}
        results = [{"image_id": n, "caption": text} for n, text in enumerate(predictions)]
        for name, content in [("r.json", references), ("p.json", results)]:
            (tmp_path / name).write_text(json.dumps(content))
        files = ("--references", tmp_path / "r.json", "--predictions", tmp_path / "p.json")
        return json.loads(kgcap("score", *files, "--json", *options).stdout)

    monkeypatch.setenv("PATH", "")  # METEOR takes ten seconds to load.
    return run


def test_a_records_own_id_comes_before_its_file_name(score):
    records = [
        {"image": f"{1 - n}.jpg", "image_id": n, "caption": c} for n, c in enumerate(ENGLISH)
    ]
    assert score(records, ENGLISH)["Bleu_4"] == pytest.approx(1)


def test_markers_count_for_nothing(score):
    marked = [f"<start> {text} <end>" for text in ENGLISH]
    assert score(ENGLISH, marked)["Bleu_4"] == pytest.approx(1)
    assert score(marked, ["<start> balloons <end>"] * 2)["Bleu_1"] == pytest.approx(0, abs=1e-9)


def test_vizwizs_flagged_captions_are_no_references(tmp_path):
    notes = [
        {"image_id": 0, "caption": "A kettle", "is_rejected": False, "is_precanned": False},
        {"image_id": 0, "caption": "spam", "is_rejected": True, "is_precanned": False},
        {"image_id": 1, "caption": "Too blurred", "is_rejected": False, "is_precanned": True},
    ]
    content = {"images": [{"id": 0}, {"id": 1}], "annotations": notes}
    (tmp_path / "v.json").write_text(json.dumps(content))
    assert [photo.captions for photo in read_captions(tmp_path / "v.json")] == [["A kettle"]]


@pytest.mark.parametrize(
    ("references", "predictions", "signature", "bleu_1"),
    [
        (
            ["काली बिल्ली सोती है", "दो बत्तखें चलती हैं"],
            ["पीली तितली उड़ी", "नीली नाव डूबी"],
            "lang:hi|unit:word|tok:unicode",
            0,
        ),
        (
            ["Eine graue Katze schläft.", "Zwei Enten laufen vorbei."],
            ["Eine graue Katze liegt.", "Zwei Enten laufen weg."],
            "lang:de|unit:word|tok:unicode",
            0.75,
        ),
        (
            ["赤いやかん", "ネコがいる"],
            ["青いやかん", "イヌがいる"],
            "lang:ja|unit:char|tok:char",
            0.7,
        ),
    ],
)
def test_other_languages_have_a_true_signature(score, references, predictions, signature, bleu_1):
    scores = score(references, predictions)
    assert scores["signature"].startswith(signature) and "are English" in scores["note"]
    assert scores["Bleu_1"] == pytest.approx(bleu_1, abs=1e-6)


def test_given_chinese_word_breaks_are_kept(score):
    references, predictions = ["一 只 灰 猫", "两 只 鸭子 走"], ["一 只 白 狗", "三 只 鸭子 走"]
    scores = score(references, predictions, "--language", "zh", "--tokenizer", "none")
    assert scores["Bleu_1"] == pytest.approx(5 / 8) and "tok:none" in scores["signature"]
