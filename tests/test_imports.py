import ast
import subprocess
import sys

import pytest

from kgcap.pipeline.runner.sources import LIBRARY, imported_modules


def imported_by(modules):
    code = f"import sys, {modules}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("kgcap.pipeline.cli", {"torch", "numpy", "pydantic", "dvc"}),
        ("kgcap.pipeline.runner.launch, kgcap.pipeline.stages.check", {"torch", "dvc"}),
        (
            "kgcap.models.folder, kgcap.training.xe, kgcap.training.scst, kgcap.decoding.beam",
            {
                "dvc",
                "dvclive",
                "spacy",
                "jieba",
                "opencc",
                "pillow_heif",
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
        package = ".".join(source.parent.relative_to(LIBRARY.parent).parts)
        imports = imported_modules(ast.parse(source.read_bytes()), package)
        assert [name for name in imports if "pipeline" in name.split(".")] == [], source


@pytest.mark.parametrize(
    "line",
    [
        "from kgcap.pipeline.config import params",
        "import pipeline.config",
        "from .. import pipeline",
    ],
)
def test_that_test_sees_every_way_to_import_it(line):
    imports = imported_modules(ast.parse(f"def late(): {line}"), "kgcap.models")
    assert any("pipeline" in name.split(".") for name in imports)
