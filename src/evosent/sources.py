"""The source files behind an estimator. A pickle holds only a class's name, so a cache must look at them itself."""

import ast
import hashlib
import sys
import time
from collections.abc import Iterable
from functools import cache
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

_STARTED = time.time()
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_SOURCE_FILES = (SourceFileLoader, [".py"])


class Source(NamedTuple):
    digest: str
    is_edited: bool  # since this process began, which may therefore still be running the earlier code


def sources(module_names: Iterable[str]) -> list[Source]:
    """The files of these modules, and of all the user's own modules that they import, even inside a function."""
    found: dict[str, Source] = {}
    waiting = [getattr(sys.modules.get(name), "__spec__", None) for name in module_names if name != "__main__"]
    while waiting:
        if not (spec := waiting.pop()) or spec.name in found:
            continue
        path = Path(spec.origin or "")
        if path.suffix == ".py" and path.is_file():
            changed = max(path.stat().st_mtime, path.stat().st_ctime)
            found[spec.name] = Source(_digest(path, changed), changed > _STARTED)
            if _is_users(spec):
                imported = map(_locate, _imported_names(path, changed, spec.parent))
                waiting += [each for each in imported if each and _is_users(each)]
    return sorted(found.values())


def _is_users(spec: ModuleSpec) -> bool:
    package = spec.name.partition(".")[0]
    is_installed = not _LIBRARY_FOLDERS.isdisjoint(Path(spec.origin or "").parts)
    return not (is_installed or package == "evosent" or package in sys.stdlib_module_names)


@cache
def _digest(path: Path, changed: float) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@cache
def _imported_names(path: Path, changed: float, package: str | None) -> list[str]:
    names = []
    for node in ast.walk(ast.parse(path.read_bytes(), path)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return names


def _locate(name: str) -> ModuleSpec | None:
    """`find_spec` alone would import a module's parents."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    if "." not in name:
        return find_spec(name)
    parent = _locate(name.rpartition(".")[0])
    folders = parent.submodule_search_locations if parent else None
    return next(filter(None, (FileFinder(folder, _SOURCE_FILES).find_spec(name) for folder in folders or [])), None)
