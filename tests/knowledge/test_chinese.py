import json

import pytest
import transformers

from kgcap.knowledge.chinese_retrieval import among, by_character, chinese_words
from kgcap.knowledge.prior import RelatedWord
from support import assertion, real_data

DUMP = [
    ("/c/zh/馬", "Synonym", "horse"),
    ("horse", "CapableOf", "running", 4),
    ("horse", "Desires", "hay", 2),
    ("run", "Synonym", "/c/zh/奔跑"),
    ("/c/zh/乾草/n", "Synonym", "hay"),
    ("/c/zh/马", "AtLocation", "/c/zh/農場", 8),
    ("/c/zh/馬", "HasA", "/c/zh/長的尾巴", 2),
    ("/c/zh/馬", "NotDesires", "/c/zh/鞭子", 20),
    ("/c/zh/馬", "RelatedTo", "/c/zh/奴隸", 20),
    ("/c/zh/小马", "RelatedTo", "horse"),
]


@pytest.fixture
def dump(tmp_path):
    (tmp_path / "dump.csv").write_text("".join(assertion(*edge) for edge in DUMP), "utf-8")
    return tmp_path / "dump.csv"


def test_words_cross_by_synonyms_and_chinese_edges_count_in_either_script(dump):
    found = {entry.word: entry.p for entry in chinese_words(["horse"], dump)["horse"]}
    phrase = dict.fromkeys(("长的尾巴", "长", "尾巴"), 0.25)
    assert found == {"马": 1, "奔跑": 1, "干草": 0.5, "农场": 1, **phrase}


def test_a_vocabulary_in_either_script_is_matched(dump):
    found = among(chinese_words(["horse"], dump), ["馬", "农场", "農場", "猫"])["horse"]
    assert [entry.word for entry in found] == ["馬", "农场", "農場"]


def test_a_character_takes_the_highest_p_of_its_words():
    related = [("大象", "Self", 1.0), ("象牙", "HasA", 0.5), ("牙的", "HasA", 0.25)]
    found = by_character({"elephant": [RelatedWord(*entry) for entry in related]})["elephant"]
    assert {entry.word: entry.p for entry in found} == {"大": 1, "象": 1, "牙": 0.5}


@pytest.mark.parametrize("name", ["horse", "马", "馬"])
def test_the_command_takes_an_english_or_a_chinese_name(kgcap, dump, name):
    printed = kgcap("knowledge", name, "--source", dump, "--language", "zh", "--json").stdout
    assert json.loads(printed)[0] == {"word": "马", "relation": "Self", "p": 1}
    assert "农场" in printed


def test_cocos_classes_call_up_chinese_words_of_the_right_sense():
    names = transformers.AutoConfig.from_pretrained("facebook/detr-resnet-50").id2label.values()
    unused = {"N/A", "street sign", "hat", "shoe", "eye glasses", "plate", "mirror", "window"}
    classes = sorted(set(names) - unused - {"desk", "door", "blender", "hair brush"})
    related = chinese_words(classes, real_data("conceptnet/assertions-extract.csv.gz"))
    from_conceptnet = [n for n in classes if any(e.relation != "Self" for e in related[n])]
    assert len(classes) == 80 and len(from_conceptnet) >= 75
    own = {name: {e.word for e in related[name] if e.relation == "Self"} for name in classes}
    assert "狗" in own["dog"] and "鼠标" in own["mouse"] and "人" in own["person"]
    assert "老鼠" not in own["mouse"] and "东西" not in own["person"]
