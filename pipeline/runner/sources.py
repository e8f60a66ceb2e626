"""Finding and digesting the source that a stage imports, wherever kgcap is installed."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import kgcap
from kgcap.errors import KgcapError
from kgcap.storage.digests import bytes_digest, digest

LIBRARY = Path(kgcap.__file__).resolve().parent
PIPELINE = Path(__file__).resolve().parent.parent

# What each stage takes from these is declared in dvc.yaml, or decides none of its values.
_UNWATCHED = ("kgcap.pipeline.config", "kgcap.pipeline.runner")


def stage_module(stage: str) -> str:
    return f"kgcap.pipeline.stages.{stage.replace('-', '_')}"


def source_files() -> list[Path]:
    """Those that a stage's digests can come from."""
    patterns = ("**/*.py", "**/assets/*")
    return sorted({f for top in (LIBRARY, PIPELINE) for p in patterns for f in top.glob(p)})


def code_digests(module: str, folder: Path | None = None) -> dict[str, str]:
    """Digest a module, every kgcap module that it leads to, and the assets beside them.

    Modules that are not kgcap's are looked for in `folder`.
    """
    digests: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        source = _source_file(name, folder)
        if source is None or name in digests or name.startswith(_UNWATCHED):
            continue
        digests[name], imports = _read_module(name, source, source.read_bytes())
        waiting += imports
        for asset in source.parent.glob("assets/*") if name.startswith("kgcap.") else ():
            digests[f"{source.parent.name}/assets/{asset.name}"] = bytes_digest(asset.read_bytes())
    return dict(sorted(digests.items()))


def _source_file(module: str, folder: Path | None) -> Path | None:
    match module.split("."):
        case ["kgcap", "pipeline", *parts]:
            stem = PIPELINE.joinpath(*parts)
        case ["kgcap", *parts]:
            stem = LIBRARY.joinpath(*parts)
        case parts if folder:
            stem = folder.joinpath(*parts)
        case _:
            return None
    candidates = (stem / "__init__.py", stem.with_suffix(".py"))
    return next((path for path in candidates if path.is_file()), None)


@cache
def _read_module(name: str, source: Path, code: bytes) -> tuple[str, list[str]]:
    try:
        tree = ast.parse(code, source)
    except SyntaxError as error:
        raise KgcapError(f"{source}, line {error.lineno}: {error.msg}. Fix it.") from error
    package = name if source.name == "__init__.py" else name.rpartition(".")[0]
    return digest(_essence(tree)), list(imported_modules(tree, package))


def imported_modules(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            yield parent
            yield from (f"{parent}.{alias.name}" for alias in node.names)


def _essence(node: object) -> object:
    """What code does, without its docstrings and messages, and the same in every Python version.

    Versions differ in which empty fields and empty pieces of f-strings they have.
    """
    match node:
        case list():
            return [part for part in map(_essence, node) if part is not None]
        case ast.Expr(ast.Constant() | ast.Call(ast.Attribute(ast.Name("log")))):
            return None
        case ast.Raise(ast.Call(error)):
            return ["Raise", _essence(error)]
        case ast.JoinedStr(pieces):
            return ["JoinedStr", [piece for piece in map(_essence, pieces) if piece != "''"]]
        case ast.Constant(value):
            return ascii(value)
        case ast.AST():
            fields = {name: _essence(value) for name, value in ast.iter_fields(node) if value}
            return [type(node).__name__, fields]
    return ascii(node)
