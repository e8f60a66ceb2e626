"""What the name of a pretrained model means: a folder, `repository` or `repository@revision`."""

from collections.abc import Callable
from pathlib import Path

from kgcap.errors import KgcapError

Locate = Callable[[Path], Path]
"""From a path as the user wrote it to where it lies."""


def as_given(path: Path) -> Path:
    return path


def folder_or_repository(name: str, locate: Locate = as_given) -> tuple[Path | str, str | None]:
    """A folder; or a repository on the hub, with the revision if the name has one."""
    if (folder := locate(Path(name))).is_dir():
        return folder, None
    repository, _, revision = name.partition("@")
    if revision and locate(Path(repository)).is_dir():
        raise KgcapError(f"{repository} is a folder, which has no revisions. Remove @{revision}.")
    return repository, revision or None


def without_revision(name: str) -> str:
    return name.partition("@")[0]
