"""The files of a pretrained vision model, in a folder or at one revision on the hub."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import EntryNotFoundError

from kgcap.errors import KgcapError
from kgcap.runtime.model_names import Locate, as_given, folder_or_repository
from kgcap.runtime.pretrained import loading_model
from kgcap.storage.digests import digest, path_digest
from kgcap.storage.files import read_json
from kgcap.storage.user_cache import remembered_digest
from kgcap.vision.weights import Weights

# In the order that transformers and timm prefer them.
_WEIGHTS = (
    *("model.safetensors", "model.safetensors.index.json"),
    *("pytorch_model.bin", "pytorch_model.bin.index.json"),
)
_OTHER_WEIGHTS = (".safetensors", ".pth", ".pth.tar", ".bin")  # timm takes these from a folder.
_PROCESSORS = ("preprocessor_config.json", "processor_config.json")
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "special_tokens_map.json")
_BOOKKEEPING = ("transformers_version", "_name_or_path")


class Kind(NamedTuple):
    description: str
    example: str
    has_config: Callable[[Mapping[str, Any]], bool]
    has_processor: bool = True
    text_files: Sequence[str] = ()
    """Those of its tokeniser. A model need not have them all."""

    def refusal(self, name: str) -> KgcapError:
        return KgcapError(
            f"{name} is not {self.description}. Name one that is, such as {self.example}."
        )


@dataclass(frozen=True)
class ModelFiles:
    name: str
    """As the user wrote it."""
    folder: Path
    revision: str | None
    """The hub's commit, or None for a folder of the user's."""
    config: dict[str, Any]
    weights: list[Path]
    processor: Path | None
    text_files: list[Path]

    @classmethod
    def find(
        cls, name: str, kind: Kind, revision: str | None = None, locate: Locate = as_given
    ) -> Self:
        """`revision`, a commit, overrides the name's. If cached, it needs no connection."""
        source, named = folder_or_repository(name, locate)
        with loading_model(name):
            if isinstance(source, Path):
                place = _Place(source, None)
            else:
                place = _Place(_snapshot(source, revision, named), source)
            config = read_json(place.first_of(["config.json"]))
            if not kind.has_config(config):  # Before gigabytes of weights are fetched.
                raise kind.refusal(name)
            processor = place.first_of(_PROCESSORS) if kind.has_processor else None
            text = [place.folder / file for file in kind.text_files if place.has(file)]
            return cls(name, place.folder, place.revision, config, place.weights(), processor, text)

    @classmethod
    def as_recorded(
        cls, role: str, name: str, kind: Kind, recorded: Weights | None, locate: Locate = as_given
    ) -> Self:
        """At the recorded revision, if there is one. The caller compares the digests."""
        if recorded and not recorded["revision"] and not locate(Path(name)).is_dir():
            raise KgcapError(
                f"The {role} is read from the folder {name}, which is not here. "
                "Copy it to that path, or run this from the project that has it."
            )
        return cls.find(name, kind, recorded["revision"] if recorded else None, locate)

    @classmethod
    def of(cls, model: str | Self, kind: Kind) -> Self:
        return cls.find(model, kind) if isinstance(model, str) else model

    def pixel_settings(self) -> dict[str, Any]:
        processor = read_json(self.processor) if self.processor else {}
        return processor.get("image_processor", processor)

    def digest(self) -> str:
        """Of all in them that decides the model's outputs. Models store it: it must not change."""
        processor = self.pixel_settings()
        return digest(
            {
                "weights": [remembered_digest(file) for file in self.weights],
                "config": {k: v for k, v in self.config.items() if k not in _BOOKKEEPING},
                "pixels": [processor.get("image_mean"), processor.get("image_std")],
                **{file.name: path_digest(file) for file in self.text_files},
            }
        )


def _snapshot(repository: str, commit: str | None, named: str | None) -> Path:
    """Its folder in the hub's cache. Only a branch or a tag must be looked up on the hub."""
    cached = commit and try_to_load_from_cache(repository, "config.json", revision=commit)
    if isinstance(cached, str):
        return Path(cached).parent
    return Path(hf_hub_download(repository, "config.json", revision=commit or named)).parent


class _Place(NamedTuple):
    folder: Path
    repository: str | None
    """If there is one, the folder is its snapshot in the hub's cache."""

    @property
    def revision(self) -> str | None:
        return self.folder.name if self.repository else None

    def weights(self) -> list[Path]:
        if not self.repository and not any(map(self.has, _WEIGHTS)):
            files = sorted(f for f in self.folder.iterdir() if f.name.endswith(_OTHER_WEIGHTS))
            if files:
                return files
        file = self.first_of(_WEIGHTS)
        if file.suffix != ".json":
            return [file]
        shards = sorted(set(read_json(file)["weight_map"].values()))
        return [self.first_of([shard]) for shard in shards]

    def first_of(self, names: Sequence[str]) -> Path:
        if name := next(filter(self.has, names), None):
            return self.folder / name
        raise FileNotFoundError(f"Found no {' or '.join(names)}.")

    def has(self, name: str) -> bool:
        """It is downloaded, unless the cache has it or knows that the hub does not."""
        if self.repository and not try_to_load_from_cache(
            self.repository, name, revision=self.revision
        ):
            try:
                hf_hub_download(self.repository, name, revision=self.revision)
            except EntryNotFoundError:
                return False
        return (self.folder / name).is_file()
