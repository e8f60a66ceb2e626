"""The Transformer, and the manual's own example of a custom architecture, on a tiny demo."""

import re
from pathlib import Path

import pytest

from kgcap.pipeline.config import paths
from kgcap.storage.files import read_json
from projects import set_params
from support import CHECKOUT

pytestmark = pytest.mark.usefixtures("project")
PHOTO = "data/demo/images/test-0000.jpg"


@pytest.fixture
def train(kgcap, monkeypatch):
    def run(changes):
        set_params(Path(), changes)
        for stage in ("check", "train-xe", "train-scst", "evaluate", "report"):
            kgcap("stage", stage)
        return read_json(paths.COCO_RESULTS)[0]["caption"]

    monkeypatch.setenv("PATH", "")  # METEOR takes ten seconds to load.
    return run


def test_the_transformer_goes_through_every_stage(kgcap, train):
    caption = train({"model.architecture": "transformer", "model.options": {"layers": 1}})
    assert kgcap("caption", PHOTO, "--explain", "why.html").stdout == f"{PHOTO}\t{caption}\n"
    assert read_json(paths.model("scst") / "model.json")["network"]["layers"] == 1


def test_a_custom_class_trains_is_watched_and_is_imported_only_when_trusted(kgcap, train):
    page = (CHECKOUT / "docs/architectures.md").read_text()
    (example,) = re.findall(r"```python\n(.+?)```", page, re.DOTALL)
    Path("gru.py").write_text(f"{example}\nimport beside_gru\nopen('imported', 'w').close()")
    Path("beside_gru.py").write_text("A = 1")
    caption = train({"model.architecture": "gru.py:Gru", "model.options": {"scale": 0.5}})

    Path("imported").unlink()
    assert "--trust-code" in kgcap("caption", PHOTO, exit_code=1).stderr
    set_params(Path(), {"model.architecture": "lstm"})
    assert "is a gru.py:Gru" in kgcap("stage", "evaluate", exit_code=1).stderr
    assert not Path("imported").exists()
    assert kgcap("caption", PHOTO, "--trust-code").stdout == f"{PHOTO}\t{caption}\n"

    set_params(Path(), {"model.architecture": "gru.py:Gru"})
    kgcap("stage", "check")
    before = (paths.INPUTS / "train-xe").read_text()
    Path("beside_gru.py").write_text("A = 2")
    kgcap("stage", "check")
    assert (paths.INPUTS / "train-xe").read_text() != before


@pytest.mark.parametrize(
    ("name", "stage", "message"),
    [
        ("gru", "check", "give lstm, rnn, transformer, vlm or FILE.py:CLASS"),
        ("absent.py:Gru", "check", "absent.py does not exist"),
        ("broken.py:Gru", "check", "broken.py, line 1"),
        ("empty.py:Gru", "train-xe", "no subclass of CaptionModel named Gru"),
    ],
)
def test_what_names_no_model_is_refused(kgcap, name, stage, message):
    Path("broken.py").write_text("class")
    Path("empty.py").touch()
    set_params(Path(), {"model.architecture": name})
    assert message in kgcap("stage", stage, exit_code=1).stderr
