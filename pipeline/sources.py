"""Finding and digesting the source that a stage imports, wherever kgcap is installed."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import kgcap
from kgcap.digests import bytes_digest

LIBRARY = Path(kgcap.__file__).resolve().parent
PIPELINE = Path(__file__).resolve().parent

# All stages import these, but what each takes from them is declared stage by stage in dvc.yaml.
_DECLARED = {"kgcap.pipeline.params", "kgcap.pipeline.paths"}


def stage_module(stage: str) -> str:
    return f"kgcap.pipeline.stages.{stage.replace('-', '_')}"


def code_digests(module: str) -> dict[str, str]:
    """Digest a module, every kgcap module that it leads to, and the assets beside them."""
    digests: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        source = _source_file(name)
        if source is None or name in digests or name in _DECLARED:
            continue
        digests[name], imports = _read_module(name, source)
        waiting += imports
        for asset in source.parent.glob("assets/*"):
            digests[f"{source.parent.name}/assets/{asset.name}"] = bytes_digest(asset.read_bytes())
    return dict(sorted(digests.items()))


def _source_file(module: str) -> Path | None:
    match module.split("."):
        case ["kgcap", "pipeline", *parts]:
            stem = PIPELINE.joinpath(*parts)
        case ["kgcap", *parts]:
            stem = LIBRARY.joinpath(*parts)
        case _:
            return None
    candidates = (stem / "__init__.py", stem.with_suffix(".py"))
    return next((path for path in candidates if path.is_file()), None)


@cache
def _read_module(name: str, source: Path) -> tuple[str, list[str]]:
    tree = _WithoutDocstrings().visit(ast.parse(source.read_bytes(), source))
    package = name if source.name == "__init__.py" else name.rpartition(".")[0]
    return bytes_digest(ast.unparse(tree).encode()), list(_imports(tree, package))


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            yield parent
            yield from (f"{parent}.{alias.name}" for alias in node.names)


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node
