"""`kgcap caption`"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from kgcap.errors import KgcapError

from ..runner.startup import importing
from .options import model_options

if TYPE_CHECKING:
    from kgcap.captioner import Result

_ESCAPES = str.maketrans({"\t": r"\t", "\n": r"\n", "\r": r"\r"})


@click.command()
@click.argument("photos", metavar="PHOTO_OR_DIR...", nargs=-1, required=True, type=Path)
@click.option(
    "--output",
    type=Path,
    metavar="FILE",
    help="Write a new .csv, .jsonl, .html, .json (COCO results) or .zip (COCO server) file.",
)
@click.option("--sidecars", is_flag=True, help="Write a .txt file beside each photo that has none.")
@click.option(
    "--n-best", type=click.IntRange(1), default=1, help="How many captions to print for each photo."
)
@click.option(
    "--explain", type=Path, metavar="FILE.html", help="Write a page that explains each word."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
@model_options
@click.option("--temperature", type=float, help="Sample instead of searching. Higher is freer.")
@click.option(
    "--top-p", type=float, help="Sample from the likeliest words that add up to this probability."
)
@click.option(
    "--seed", type=int, default=0, show_default=True, help="The random seed for sampling."
)
@click.option(
    "--diversity", type=float, default=0.0, help="Make the beams differ, for --n-best. Try 2."
)
def caption(
    photos: list[Path],
    output: Path | None,
    sidecars: bool,
    n_best: int,
    explain: Path | None,
    as_json: bool,
    models: tuple[str, ...],
    concepts: Path | None,
    no_rerank: bool,
    trust_detector: bool,
    trust_code: bool,
    **decoding: Any,
) -> None:
    """Caption photos, or folders of photos, with a trained model."""
    if (output or sidecars) and (n_best > 1 or explain or as_json):
        raise click.UsageError("--output and --sidecars go without --n-best, --explain and --json.")
    with importing():
        from kgcap.captioner import Captioner
        from kgcap.outputs.batch import caption_to_files
        from kgcap.outputs.files import check_output
        from kgcap.runtime.heap import reuse_freed_memory

    if explain:
        _require_room_for_page(explain)
    if output:
        check_output(output)
    reuse_freed_memory()
    with importing():
        captioner = Captioner.load(models, trust_detector, trust_code, not no_rerank, concepts)
    if output or sidecars:
        results = list(_reported(caption_to_files(captioner, photos, output, sidecars, **decoding)))
    else:
        found = captioner.results(photos, n_best=n_best, explain=bool(explain), **decoding)
        results = list(_printed(_reported(found), as_json, n_best > 1))
    captioned = [result for result in results if not result.error]
    if explain and captioned:
        from kgcap.report.pages import write_page

        write_page(explain, "explanations", captioner.model.vocabulary.language, results=captioned)
    if unread := len(results) - len(captioned):
        raise KgcapError(f"{unread} of {len(results)} photos could not be read.")


def _require_room_for_page(path: Path) -> None:
    from kgcap.report.pages import is_page

    if path.suffix.lower() not in (".html", ".htm"):
        raise KgcapError(f"--explain writes a page, so its name must end in .html: {path}.")
    if path.exists() and not is_page(path, "Why these words"):
        raise KgcapError(f"{path} exists, and is not a page of explanations. Name another file.")


def _reported(results: Iterator["Result"]) -> Iterator["Result"]:
    from tqdm import tqdm

    for result in results:
        if result.error:
            tqdm.write(result.error, sys.stderr)
        yield result


def _printed(results: Iterator["Result"], as_json: bool, with_all: bool) -> Iterator["Result"]:
    from tqdm import tqdm

    for result in results:
        if not result.error:
            tqdm.write((_as_json if as_json else _as_text)(result, with_all))
        yield result


def _as_json(result: "Result", with_all: bool) -> str:
    line: dict[str, Any] = {"image": _name(result), "caption": result.candidates[0].caption}
    line["confidence"] = result.confidence
    if with_all:
        line["n_best"] = [candidate._asdict() for candidate in result.candidates]
    return json.dumps(line, ensure_ascii=False)


def _as_text(result: "Result", with_all: bool) -> str:
    from kgcap.outputs.files import as_cells

    return "\n".join(
        "\t".join(cell.translate(_ESCAPES) for cell in as_cells(_name(result), caption))
        + (f"\t{log_probability:.3f}" if with_all else "")
        for caption, log_probability in result.candidates
    )


def _name(result: "Result") -> str:
    return click.format_filename(str(result.photo))
