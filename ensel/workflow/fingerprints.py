"""Fingerprint code, plain data and files.

Code is compared by syntax tree, so comments, docstrings and layout do not count. Imports are
followed through ensel and through local modules; an installed library counts by its version.
"""

import ast
import hashlib
import json
import platform
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

_DISTRIBUTIONS = {"sklearn": "scikit-learn", "yaml": "pyyaml"}

CodeFingerprint = tuple[dict[str, str], dict[str, tuple[int, str]]]
"""Each module's hash or library's version, and each source file's modification time and hash."""


def digest(value: object) -> str:
    """Return a fingerprint of plain data, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(_ordered(value), default=repr).encode()).hexdigest()[:16]


def _ordered(value: object) -> object:
    """Return plain data with its dicts and sets sorted, at any depth."""
    if isinstance(value, dict):
        return {repr(key): _ordered(value[key]) for key in sorted(value, key=repr)}
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, list | tuple):
        return list(map(_ordered, value))
    return value


def file_hash(path: str | Path) -> str:
    """Fingerprint a file's content, or that of a folder which holds a table's parts."""
    if Path(path).is_dir():
        parts = sorted(filter(Path.is_file, Path(path).rglob("[!._]*")))
        return digest([(str(part.relative_to(path)), file_hash(part)) for part in parts])
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_hash(path: str | Path) -> str:
    """Fingerprint a Python file as it is now, without the cached parse."""
    return _parse.__wrapped__(Path(path))[1]


@cache
def code(module: str) -> CodeFingerprint:
    """Fingerprint a module and all that it imports."""
    root = module.partition(".")[0]
    hashes, files = {}, {}
    waiting = [module]
    visited = set()
    while waiting:
        name = waiting.pop()
        top = name.partition(".")[0]
        if name in visited or top in sys.stdlib_module_names or not top:
            continue
        visited.add(name)
        if top not in (root, "ensel") and _is_installed(top):
            hashes[top] = library_version(top)
        elif path := _source(name):
            modified, hashes[name], imports = _parse(path)
            files[str(path)] = modified, hashes[name]
            package = name if path.name == "__init__.py" else name.rpartition(".")[0]
            imported = [i for i in imports if package or not i.startswith(".")]
            waiting += [name.rpartition(".")[0], *(resolve_name(i, package) for i in imported)]
    return hashes, files


def class_code(import_path: str) -> CodeFingerprint:
    """Fingerprint a learner that is given by import path."""
    top = import_path.partition(".")[0]
    if _is_installed(top):
        return {top: library_version(top)}, {}
    separator = ":" if ":" in import_path else "."
    return code(import_path.rpartition(separator)[0])


@cache
def library_version(top: str) -> str:
    """Return the version of what is installed under a top-level import name."""
    try:
        return metadata.version(_DISTRIBUTIONS.get(top, top))
    except metadata.PackageNotFoundError:
        return ",".join(map(metadata.version, metadata.packages_distributions().get(top, [])))


@cache
def _locations(top: str) -> list[Path]:
    """Find a top-level module's file, or a package's folders, without importing it."""
    try:
        spec = find_spec(top)
    except ValueError:
        return []
    if spec is None:
        return []
    locations = spec.submodule_search_locations or [spec.origin or ""]
    return [Path(location) for location in locations if location]


def _is_installed(top: str) -> bool:
    return any({"site-packages", "dist-packages"} & set(path.parts) for path in _locations(top))


def _source(name: str) -> Path | None:
    """Find the source file of a dotted module name, if it has one."""
    top, *rest = name.split(".")
    for location in _locations(top):
        inner = location.joinpath(*rest)
        for path in (inner / "__init__.py", inner.with_suffix(".py")):
            if path.is_file():
                return path
    return None


@cache
def _parse(path: Path) -> tuple[int, str, list[str]]:
    """Return a file's modification time, the fingerprint of its syntax tree, and its imports."""
    modified = path.stat().st_mtime_ns
    tree = ast.parse(path.read_bytes(), path)
    imports = list(_visit(tree))
    return modified, digest(ast.dump(tree)), imports


def _visit(node: ast.AST) -> Iterator[str]:
    """Yield the names that statements import, and strip docstrings on the way."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        base = "." * node.level + (node.module or "")
        yield base
        prefix = f"{base}." if node.module else base
        yield from (prefix + alias.name for alias in node.names if alias.name != "*")
    elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        return
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        block = getattr(node, field, [])
        block[:] = [
            s for s in block if not (isinstance(s, ast.Expr) and isinstance(s.value, ast.Constant))
        ]
        for statement in block:
            yield from _visit(statement)


def versions() -> dict[str, str]:
    """Return the installed version of Python, ensel and each library that ensel requires."""
    required = [line for line in metadata.requires("ensel") or () if "extra ==" not in line]
    names = ["ensel", *(re.split(r"[^\w.-]", line)[0] for line in required)]
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in names}
