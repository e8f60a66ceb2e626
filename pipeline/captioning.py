"""What `kgcap caption` does."""

import json
import sys
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from kgcap.captioner import Captioner, Result
from kgcap.errors import KgcapError
from kgcap.heap import reuse_freed_memory

from .startup import importing


def print_captions(
    photos: list[Path],
    model: Path,
    explain: Path | None,
    trust_detector: bool,
    as_json: bool,
    **decoding: Any,
) -> None:
    if explain:
        _require_room_for_page(explain)
    reuse_freed_memory()
    with importing():
        captioner = Captioner.load(model, trust_detector)
    captioned, unread = [], 0
    for result in captioner.results(photos, explain=bool(explain), **decoding):
        if result.error:
            unread += 1
            tqdm.write(result.error, sys.stderr)
        else:
            captioned.append(result)
            tqdm.write((_as_json if as_json else _as_text)(result, decoding["n_best"] > 1))
    if explain and captioned:
        from kgcap.report.pages import write_page

        write_page(explain, "explanations", captioner.model.vocabulary.language, results=captioned)
    if unread:
        raise KgcapError(f"{unread} of {unread + len(captioned)} photos could not be read.")


def _require_room_for_page(path: Path) -> None:
    from kgcap.report.pages import is_page

    if path.suffix.lower() not in (".html", ".htm"):
        raise KgcapError(f"--explain writes a page, so its name must end in .html: {path}.")
    if path.exists() and not is_page(path, "Why these words"):
        raise KgcapError(f"{path} exists, and is not a page of explanations. Name another file.")


def _as_json(result: Result, with_all: bool) -> str:
    line: dict[str, Any] = {"image": _name(result), "caption": result.candidates[0].caption}
    if with_all:
        line["n_best"] = [candidate._asdict() for candidate in result.candidates]
    return json.dumps(line, ensure_ascii=False)


def _as_text(result: Result, with_all: bool) -> str:
    return "\n".join(
        f"{_name(result)}\t{caption}" + (f"\t{log_probability:.3f}" if with_all else "")
        for caption, log_probability in result.candidates
    )


def _name(result: Result) -> str:
    return click.format_filename(str(result.photo))
