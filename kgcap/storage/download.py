"""Fetching a public file or zip archive, whole or not at all."""

import logging
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tqdm import tqdm

from kgcap.errors import KgcapError, some
from kgcap.storage.files import replacing


@dataclass(frozen=True)
class Download:
    url: str
    checksum: str
    """As md5:... or sha256:..."""
    size: str
    terms: str
    targets: Mapping[str, Path]
    """Where each file or folder of the archive goes. "" stands for the download itself."""

    def __str__(self) -> str:
        return f"{self.size} from {self.url}\n  Terms: {self.terms}"

    def fetch(self) -> None:
        """Make those of the targets that do not exist."""
        (member, target), *others = [pair for pair in self.targets.items() if not pair[1].exists()]
        # The download lies beside this draft, so that what a kill leaves is cleared next time.
        with replacing(target) as draft:
            file = self._retrieve(draft.parent)
            for other_member, other_target in others:
                with replacing(other_target) as other_draft:
                    self._unpack(file, other_member, other_draft)
            self._unpack(file, member, draft) if member else file.rename(draft)

    def _retrieve(self, folder: Path) -> Path:
        import pooch

        pooch.get_logger().setLevel(logging.WARNING)
        try:
            return Path(
                pooch.retrieve(self.url, self.checksum, ".download", folder, progressbar=True)
            )
        except (OSError, ValueError) as error:
            raise KgcapError(
                f"{self.url} could not be downloaded ({error}). Try again, or get it another way "
                f"and put its contents at {some(list(self.targets.values()))}."
            ) from error

    def _unpack(self, archive: Path, member: str, target: Path) -> None:
        """zipfile makes no links, and drops `..` and leading slashes from every name."""
        with zipfile.ZipFile(archive) as file:
            names = [name for name in file.namelist() if PurePosixPath(name).is_relative_to(member)]
            if not names:
                raise KgcapError(f"{self.url} holds no {member}. Get the data set another way.")
            shown = tqdm(names, "unpacking", leave=False, unit="file")
            file.extractall(unpacked := target.with_name(".unpacked"), shown)
        (unpacked / member).rename(target)
