"""Which edits to code change its digest."""

import pytest

from kgcap.pipeline.runner.sources import code_digests

CODE = """
def label(value, width=0, *, unit=""):
    if value is None:
        raise ValueError("No value.")
    return f"{value:{width}.1f}{unit!r} {'of'}" + join("")
"""


def digest_of(folder, code):
    (folder / "module.py").write_text(code)
    return code_digests("module", folder)["module"]


def test_every_python_gives_the_same_digest(tmp_path):
    """Or a clone under another Python would train again. It was checked on 3.11 to 3.14."""
    assert digest_of(tmp_path, CODE) == "3412491d72ca7759"


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("No value.", "Give a value.", False),
        ("    if", '    "A docstring."  # A comment.\n    if', False),
        ("width=0", "width=None", True),
        ("width=0", "width=False", True),
        ('join("")', "join()", True),
        (".1f", ".2f", True),
        ("ValueError", "KeyError", True),
    ],
)
def test_only_what_code_does_counts(tmp_path, old, new, counts):
    assert (digest_of(tmp_path, CODE.replace(old, new)) != digest_of(tmp_path, CODE)) == counts
