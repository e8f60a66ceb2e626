"""`kgcap caption`"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kgcap.errors import KgcapError

from ..config import paths
from ..runner.startup import importing
from .options import FILE

if TYPE_CHECKING:
    from kgcap.captioner import Result


@click.command()
@click.argument("photos", metavar="PHOTO_OR_DIR...", nargs=-1, required=True, type=Path)
@click.option(
    "--model",
    type=Path,
    default=paths.BEST_MODEL,
    show_default=True,
    metavar="DIR",
    help="The model's folder.",
)
@click.option(
    "--beam-size",
    type=click.IntRange(1),
    help="How many captions the search keeps. The default is what the model was scored with.",
)
@click.option(
    "--n-best", type=click.IntRange(1), default=1, help="How many captions to print for each photo."
)
@click.option(
    "--lambda",
    "knowledge_weight",
    type=float,
    help="The weight of knowledge. The default is the model's own, and 0 turns it off.",
)
@click.option(
    "--concepts", type=FILE, help="A CSV file of names to use, with kinds or example photos."
)
@click.option(
    "--no-rerank", is_flag=True, help="Take the search's own best caption, which is faster."
)
@click.option(
    "--explain", type=Path, metavar="FILE.html", help="Write a page that explains each word."
)
@click.option(
    "--trust-detector",
    is_flag=True,
    help="Load the detectron2 files that the model names. They can run code.",
)
@click.option("--trust-code", is_flag=True, help="Import the Python file of a custom architecture.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
def caption(
    photos: list[Path],
    model: Path,
    explain: Path | None,
    concepts: Path | None,
    no_rerank: bool,
    trust_detector: bool,
    trust_code: bool,
    as_json: bool,
    **decoding: Any,
) -> None:
    """Caption photos, or folders of photos, with a trained model."""
    with importing():
        from tqdm import tqdm

        from kgcap.captioner import Captioner
        from kgcap.runtime.heap import reuse_freed_memory

    if explain:
        _require_room_for_page(explain)
    reuse_freed_memory()
    with importing():
        captioner = Captioner.load(model, trust_detector, trust_code, not no_rerank, concepts)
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


def _as_json(result: "Result", with_all: bool) -> str:
    line: dict[str, Any] = {"image": _name(result), "caption": result.candidates[0].caption}
    if with_all:
        line["n_best"] = [candidate._asdict() for candidate in result.candidates]
    return json.dumps(line, ensure_ascii=False)


def _as_text(result: "Result", with_all: bool) -> str:
    return "\n".join(
        f"{_name(result)}\t{caption}" + (f"\t{log_probability:.3f}" if with_all else "")
        for caption, log_probability in result.candidates
    )


def _name(result: "Result") -> str:
    return click.format_filename(str(result.photo))
