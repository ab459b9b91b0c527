"""A fitted model's objects on disk, without pickle: nets as `.keras`, encoders as safetensors, the rest by skops."""

import copy
import json
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from inspect import isfunction
from itertools import count
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.tree._tree import TREE_LEAF, Tree

from evosent.errors import InputError
from evosent.models.encoder import Encoder
from evosent.runs.saved_names import HOMES, KERAS_TYPES, LIBRARY_TYPES, TAG, name_of, named, rebuilt
from evosent.runs.upgrades import UPGRADES, add_new_settings, from_format_1


def write_objects(model: Any, folder: Path) -> None:
    """Histories and caches stay behind. Each net or encoder becomes the name of where it went."""
    numbers = count()

    def plain(value: Any) -> Any:
        match value:
            case pd.DataFrame() | joblib.Memory():
                return None
            case {"search": own} if callable(own):  # only training calls it
                return plain(value | {"search": "own"})
            case {"architecture": own} if callable(own):
                return plain(value | {"architecture": "own"})
            case {"net_": net}:
                net.save(path := folder / f"net{next(numbers)}.keras")
                value = value | {"net_": path.name}
            case {"encoder_": Encoder() as encoder}:
                value = value | {"encoder_": encoder.save(folder / f"encoder{next(numbers)}")}
        if isfunction(value) and (name := name_of(value)):
            return TAG, name
        if name := name_of(type(value)):
            return TAG, name, plain(vars(value))
        return _with_members(value, plain)

    _skops().dump(plain(model), folder / "model.skops", compression=ZIP_DEFLATED, compresslevel=1)


def read_objects(folder: Path, format_version: int, trust: Collection[str]) -> Any:
    """`trust` has the full names of any classes to admit besides those of `saved_names.py`."""
    path = folder / "model.skops"

    def restored(value: Any) -> Any:
        match value := _with_members(value, restored):
            case tuple((str(tag), str(name), *saved)) if tag == TAG:
                _require_known({name}, {*HOMES, *UPGRADES}, path)
                if not saved:
                    return named(name)
                attributes = saved[0] or {}
                return UPGRADES[name](attributes) if name in UPGRADES else rebuilt(name, attributes)
            case {"net_": str(name)}:
                with _reading(folder / Path(name).name) as part:
                    value["net_"] = _read_net(part, trust)
            case {"encoder_": Encoder() as encoder}:
                with _reading(folder / Path(encoder.source).name) as part:
                    value["encoder_"] = encoder.saved_in(part)
            case Tree():
                _check_tree(value)
            case BaseEstimator():
                add_new_settings(value)
        return value

    # Unlike a script, a command does not look there for the user's module.
    if trust and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    with _reading(path):
        content = from_format_1(path) if format_version == 1 else path.read_bytes()
        trusted = [*LIBRARY_TYPES, *trust]
        _require_known(set(_skops().get_untrusted_types(data=content)), trusted, path)
        return restored(_skops().loads(content, trusted=trusted))


def _with_members(value: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of a container or an estimator, with `change` made to all that it holds."""
    if type(value) in (list, tuple):
        return type(value)(map(change, value))
    if type(value) is dict:
        return {key: change(member) for key, member in value.items()}
    if isinstance(value, BaseEstimator):
        value = copy.copy(value)
        vars(value).update(change(vars(value)))
    return value


def _read_net(path: Path, trust: Collection[str]) -> Any:
    ours, others = set(), set()

    def note_class(node: dict[str, Any]) -> dict[str, Any]:
        if name := node.get("class_name"):
            module = node.get("module") or "keras"
            package = module.partition(".")[0]
            if package == "evosent":
                ours.add(name)
            else:  # Keras moves its classes between its modules
                others.add(f"{package if package == 'keras' else module}.{name}")
        return node

    with ZipFile(path) as archive:
        if archive.testzip():
            raise ValueError("its checksum is wrong")
        json.loads(archive.read("config.json"), object_hook=note_class)
    _require_known(ours, HOMES, path)
    _require_known(others, [*trust, *(f"keras.{name}" for name in KERAS_TYPES)], path)

    import keras

    return keras.saving.load_model(path, {f"evosent>{name}": named(name) for name in ours}, compile=False)


def _check_tree(tree: Tree) -> None:
    """scikit-learn follows these numbers through memory without looking at them."""
    forks = np.flatnonzero(tree.children_left != TREE_LEAF)
    children, features = np.array([tree.children_left[forks], tree.children_right[forks]]), tree.feature[forks]
    if not np.all((forks < children) & (children < tree.node_count) & (features >= 0) & (features < tree.n_features)):
        raise ValueError("a tree points outside itself")


def _require_known(names: set[str], known: Collection[str], path: Path) -> None:
    if foreign := ", ".join(sorted(names.difference(known))):
        remedy = "If that is your own code, name each with --trust."
        if "__main__." in foreign:
            remedy = (
                "Code from a notebook's cell cannot be found again: put it in a .py file, import it, and run again."
            )
        raise InputError(f"{path} holds types that are not evosent's, so it was not loaded: {foreign}. {remedy}")


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    if not path.exists():
        raise InputError(f"{path} is missing. Copy a run's model folder whole.")
    try:
        yield path
    except InputError, MemoryError:
        raise
    except ImportError as error:
        raise InputError(
            f"{path} needs code that cannot be found ({error}). Run this in that code's folder."
        ) from error
    except Exception as error:  # each library has its own errors for a broken file
        reason = " ".join(str(error).split())
        raise InputError(f"{path} is damaged ({reason:.200}). Copy the run's model folder again.") from error


def _skops() -> Any:
    """skops lists scikit-learn's estimators as it loads, which would import torch by way of one unrelated module."""
    unrelated = "sklearn.externals.array_api_compat.torch"
    sys.modules.setdefault(unrelated, None)  # type: ignore[arg-type]
    try:
        import skops.io
    finally:
        if sys.modules[unrelated] is None:
            del sys.modules[unrelated]
    return skops.io
