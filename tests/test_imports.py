import subprocess
import sys

import pytest

from kgcap.pipeline.runner.sources import LIBRARY, code_digests


def imported_by(modules):
    code = f"import sys, {modules}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("kgcap.pipeline.cli", {"torch", "numpy", "pydantic", "dvc"}),
        (
            "kgcap.models.folder, kgcap.training.xe, kgcap.training.scst, kgcap.decoding.beam",
            {
                "dvc",
                "dvclive",
                "spacy",
                "jieba",
                "opencc",
                "gensim",
                "transformers",
                "pycocoevalcap",
            },
        ),
    ],
)
def test_imports_stay_light(modules, unwanted):
    assert not imported_by(modules) & unwanted


def test_the_library_never_imports_the_pipeline():
    for source in LIBRARY.rglob("*.py"):
        module = ".".join(source.relative_to(LIBRARY.parent).with_suffix("").parts)
        assert not [name for name in code_digests(module) if name.startswith("kgcap.pipeline")]
