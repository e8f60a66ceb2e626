"""The record of which pretrained weights made some features, kept among their settings."""

from collections.abc import Iterable
from typing import TypedDict

from kgcap.errors import KgcapError
from kgcap.runtime.model_names import without_revision
from kgcap.vision.stored_settings import Settings

ROLES = ("detector", "encoder")


class Weights(TypedDict):
    revision: str | None
    """The hub's commit, or None for local files."""
    digest: str


def recorded_weights(settings: Settings) -> dict[str, Weights]:
    """By role. Files written by 0.1.0 and 0.2.0 have none."""
    return settings.get("weights", {})


def describe(weights: Weights) -> str:
    revision = f"revision {weights['revision']}, " if weights["revision"] else ""
    return f"{revision}digest {weights['digest']}"


def check_unchanged(role: str, name: str, recorded: Weights, found: Weights) -> None:
    if found["digest"] == recorded["digest"]:
        return
    advice = (
        "Its files in the Hugging Face cache were changed: delete them to download them again."
        if found["revision"]
        else "Put the original files back, or run `dvc repro` to train on the new ones."
    )
    raise KgcapError(
        f"The {role} {name} is not the one that the model or its features were made with: it had "
        f"{describe(recorded)}, and now has {describe(found)}. {advice}"
    )


def revision_to_keep(role: str, name: str, earlier: Iterable[Settings]) -> Weights | None:
    """The record of the same hub model in the first of `earlier` to have one.

    A name with a revision keeps only what was recorded under that very name, so that a new
    revision moves on, while `name@main` does not drift.
    """
    records = [(s[role], recorded_weights(s)[role]) for s in with_hub_model(role, name, earlier)]
    records.sort(key=lambda record: record[0] != name)
    return next((weights for own, weights in records if name in (own, without_revision(own))), None)


def with_hub_model(role: str, name: str, earlier: Iterable[Settings]) -> list[Settings]:
    """Those that record any revision of the named model."""
    return [
        settings
        for settings in earlier
        if (weights := recorded_weights(settings).get(role))
        and weights["revision"]
        and without_revision(settings[role]) == without_revision(name)
    ]
