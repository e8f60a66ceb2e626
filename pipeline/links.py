"""Links in .kgcap/ that give dvc.yaml fixed paths for what moves or may be absent."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from . import paths
from .sources import LIBRARY, PIPELINE

# The output of `check`, which so reruns in a clone. Once this kgcap is gone the link dangles, and
# DVC stops before any code of ours runs, with only this name to tell the cure.
_CHECKED = paths.LINKS / "if-missing-run-kgcap-stage-check"


def link_code() -> None:
    """Point DVC at the kgcap that is running, so that it notices an edit or an upgrade."""
    _link(paths.LINKS / "library", LIBRARY)
    _link(paths.LINKS / "pipeline", PIPELINE)


@contextmanager
def checking() -> Iterator[None]:
    """Its output comes last, or a `check` that was stopped in a clone would pass for done."""
    _CHECKED.unlink(missing_ok=True)
    yield
    _link(_CHECKED, LIBRARY / "__init__.py")


def link_files(stage: str, inputs: Iterable[Path]) -> None:
    """Fill a stage's folder with links to its optional inputs: DVC has no optional dependency."""
    folder = paths.LINKS / "files" / stage
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    (folder / "stage").write_text(stage, "utf-8")  # DVC warns of an empty folder on every run.
    for number, path in enumerate(inputs):
        # DVC follows links to files only, so a model's folder is linked file by file.
        for file in filter(Path.is_file, path.iterdir() if path.is_dir() else [path]):
            # A relative path stays so, and follows the project when that is moved or copied.
            to_project = Path(*[".."] * len(folder.parts))
            (folder / f"{number}-{file.name}").symlink_to(to_project / file)


def _link(link: Path, target: Path) -> None:
    if link.resolve() != target:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(target)
