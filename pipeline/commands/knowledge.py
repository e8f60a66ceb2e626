"""`kgcap knowledge`"""

import json
from pathlib import Path

import click

from kgcap.errors import KgcapError

from ..config import paths
from .options import FILE, json_option


@click.command()
@click.argument("name", metavar="OBJECT")
@click.option(
    "--source",
    type=FILE,
    help="ConceptNet's dump, or a conceptnet-lite database. The default is this project's.",
)
@click.option(
    "--language",
    type=click.Choice(["en", "zh"]),
    help="The language of the words. The default is this project's, or en.",
)
@json_option
def knowledge(name: str, source: Path | None, language: str | None, as_json: bool) -> None:
    """List the words that ConceptNet relates to OBJECT, with their weights."""
    from ..config.loading import load_params

    params = load_params(paths.PARAMS) if paths.PARAMS.is_file() and not source else None
    if (language or (params and params.text.language)) == "zh":
        from kgcap.knowledge.chinese_retrieval import chinese_words as related_words
    else:
        from kgcap.knowledge.retrieval import related_words

    source = source or _project_knowledge(params.knowledge.source if params else None)
    words = related_words([name], source)[name]
    if as_json:
        click.echo(json.dumps([word._asdict() for word in words], indent=2, ensure_ascii=False))
        return
    for word in words:
        click.echo(f"{word.word:<20} {word.relation:<20} {word.p:.3f}")


def _project_knowledge(source: Path | None) -> Path:
    if source and paths.CONCEPTNET.is_file():
        return paths.CONCEPTNET
    if source and source.is_file():
        return source
    raise KgcapError("There is no ConceptNet file here yet. Give --source, or run `dvc repro`.")
