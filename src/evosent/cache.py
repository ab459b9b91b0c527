"""Finished tasks on disk: the key that a task is known by, and the form in which its result is kept and sent."""

import io
import pickle
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import joblib
from joblib.hashing import NumpyHasher

from evosent.devices import place_nets
from evosent.sources import Source, sources


def open_cache(memory: joblib.Memory | Path | str | None) -> joblib.Memory:
    """A folder that cannot be written costs only the remembering."""
    location = getattr(memory, "location", memory)
    try:
        cache = memory if isinstance(memory, joblib.Memory) else joblib.Memory(location, verbose=0)
        if location:
            tempfile.TemporaryFile(dir=Path(location).expanduser()).close()
    except OSError:
        warnings.warn(f"Cannot write to the cache {location}, so finished work will not be remembered.", stacklevel=2)
        return joblib.Memory(None)
    return cache


def task_key(call: tuple) -> tuple[str, list[Source]]:
    """A name for the call and the code that it runs, and that code's files."""
    pickler = _Pickler(pickled := io.BytesIO())
    pickler.dump(call)
    code = sources(pickler.modules)
    # Code written in a notebook can change under the same name, so it is known by its bytecode.
    content = pickled.getvalue() if b"cloudpickle" in pickled.getvalue() else call
    return _Hasher().hash((content, [source.digest for source in code])), code


@dataclass(frozen=True)
class Result:
    """What a task returned, in a form that any process can unpickle. Only a `lasting` one may be remembered."""

    value: Any
    lasting: bool = True

    def __reduce__(self) -> tuple:
        _Pickler(pickled := io.BytesIO()).dump(self.value)
        return _load_result, (pickled.getvalue(), self.lasting)


def remembered(key: str, result: Result | None = None) -> Result:
    """Through `Memory.cache`, ignoring `result`: store a result when given one, and otherwise look it up."""
    if result is None:
        raise KeyError(key)
    return result


class _Hasher(NumpyHasher):
    """joblib sorts a set before hashing it, but not a frozenset, whose order differs from process to process."""

    dispatch = NumpyHasher.dispatch | {frozenset: NumpyHasher.save_set}


class _Pickler(cloudpickle.Pickler):
    """Notes the modules that it meets, and sends a Keras net with its layers' classes, which Keras does not import."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, type | FunctionType):
            self.modules.add(value.__module__)
        elif "keras" in sys.modules and isinstance(value, sys.modules["keras"].Model):
            return _load_net, (_layer_types(value), *value.__reduce__())
        return super().reducer_override(value)


def _layer_types(net: Any) -> list[type]:
    return [kind for layer in getattr(net, "layers", ()) for kind in (type(layer), *_layer_types(layer))]


def _load_result(pickled: bytes, lasting: bool) -> Result:
    return Result(pickle.loads(pickled), lasting)


def _load_net(layers: list[type], load: Callable[..., Any], arguments: tuple) -> Any:
    import keras

    place_nets()
    with keras.saving.custom_object_scope({keras.saving.get_registered_name(layer): layer for layer in layers}):
        return load(*arguments)
