"""Filling the templates in assets/. All text is escaped, and a page may load and run nothing."""

from pathlib import Path
from typing import Any

import jinja2

from kgcap.report.pictures import thumbnail, veil
from kgcap.storage.files import replacing
from kgcap.text.vocabulary import Language


def write_page(path: Path, template: str, language: Language, **values: Any) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("assets")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(thumbnail=thumbnail, veil=veil, language=language)
    templates.filters.update(percent="{:.0%}".format, score="{:z.3f}".format)
    page = templates.get_template(f"{template}.html").render(values)
    with replacing(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")  # A file name may be any bytes.


def is_page(path: Path, title: str) -> bool:
    """Whether kgcap wrote this file, with that title."""
    with path.open("rb") as file:
        return f"<title>{title} · kgcap</title>".encode() in file.read(1000)
