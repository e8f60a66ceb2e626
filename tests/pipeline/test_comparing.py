import csv

import pytest

from kgcap.errors import KgcapError
from kgcap.metrics.bootstrap import Gain
from kgcap.pipeline.commands.columns import format_table
from kgcap.pipeline.runner import comparing

ROWS = [{"name": "=a|b_c <i> 50%", "CIDEr": -1e-9, "gain": Gain(0.1, -0.02, 0.2)}]


def test_text_stays_text_in_every_format():
    assert r"| =a\|b_c \<i> 50% | 0.000 " in format_table(ROWS, "markdown")
    assert r"b\_c \ensuremath{<}i\ensuremath{>} 50\% & 0.000" in format_table(ROWS, "latex")
    assert list(csv.reader(format_table(ROWS, "csv").splitlines())) == [
        ["name", "CIDEr", "gain", "gain_low", "gain_high"],
        ["'=a|b_c <i> 50%", "0.000", "0.100", "-0.020", "0.200"],
    ]


def run(name, by_photo, unit="word", **statistics):
    metrics = {"CIDEr": sum(by_photo) / 3, "signature": f"beam:{name}|lang:zh|unit:{unit}"}
    return comparing._Run(name, {}, metrics, {"CIDEr_by_photo": by_photo, **statistics}, [1, 2, 3])


def test_runs_are_paired_photo_by_photo_and_only_if_they_share_a_test(monkeypatch):
    runs = {
        "old": run("old", [0, 1, 5]),
        "new": run("new", [1, 2, 6], references={"val": "v", "test": "t"}),
        "edited": run("edited", [1, 2, 6], references={"val": "v", "test": "u"}),
        "chars": run("chars", [1, 2, 6], unit="char"),
    }
    monkeypatch.setattr(comparing, "_read_run", runs.get)
    _, new = comparing.compare_runs(["old", "new"])
    assert new["gain"] == pytest.approx((1, 1, 1)) and new["val_gain"] is None
    for other in ("edited", "chars"):
        with pytest.raises(KgcapError, match="cannot be compared"):
            comparing.compare_runs(["new", other])
