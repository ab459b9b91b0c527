"""How what earlier releases saved becomes today's objects, with the same labels."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.tree._tree import NODE_DTYPE

from evosent.models.base import class_weights
from evosent.models.classical import SimilarityKNN
from evosent.runs.saved_names import TAG, rebuilt

MENDED_FOR = "1.10.0"  # scikit-learn warns of a model from any other version than its own


def from_format_1(path: Path) -> bytes:
    """The skops file as format 2 has it: our code under the table's names, and scikit-learn's objects as 1.10's."""
    with ZipFile(path) as old:
        files = {name: old.read(name) for name in old.namelist()}

    def upgraded(node: dict[str, Any]) -> dict[str, Any]:
        match node:
            case {"__loader__": "TreeNode"}:
                _add_categories(node, files)
            case {"__loader__": "ObjectNode", "content": {"content": {"_sklearn_version": version}}}:
                version.update(_plain(MENDED_FOR))
        return _tagged(node) if str(node.get("__module__")).startswith("evosent.") else node

    files["schema.json"] = json.dumps(json.loads(files["schema.json"], object_hook=upgraded)).encode()
    with ZipFile(content := io.BytesIO(), "w") as new:
        for name, member in files.items():
            new.writestr(name, member)
    return content.getvalue()


def add_new_settings(estimator: BaseEstimator) -> None:
    """Give one of scikit-learn's estimators the defaults that the library has gained since it was saved."""
    if type(estimator).__module__.startswith("sklearn."):
        defaults = {name: setting.default for name, setting in signature(type(estimator)).parameters.items()}
        fitted = {"is_categorical_": None} if hasattr(estimator, "tree_") else {}
        vars(estimator).update(defaults | fitted | vars(estimator))


def _add_categories(tree: dict[str, Any], files: dict[str, bytes]) -> None:
    """Since scikit-learn 1.10, a tree says which features are categories. None were."""
    arguments, nodes_file = tree["__reduce__"]["args"]["content"], tree["content"]["content"]["nodes"]["file"]
    if len(arguments) > 3:
        return
    saved = np.load(io.BytesIO(files[nodes_file]))
    nodes = np.zeros(len(saved), NODE_DTYPE)
    nodes[list(saved.dtype.names)] = saved
    for name, array in {
        nodes_file: nodes,
        f"categories-{nodes_file}": np.full(int(arguments[0]["content"]), -1),
    }.items():
        np.save(content := io.BytesIO(), array)
        files[name] = content.getvalue()
    arguments.append(arguments[1] | {"file": f"categories-{nodes_file}", "__id__": None})


def _plain(text: str) -> dict[str, Any]:
    return {"__loader__": "JsonNode", "__module__": "builtins", "__class__": "str", "content": json.dumps(text)}


def _tagged(node: dict[str, Any]) -> dict[str, Any]:
    items = [_plain(TAG), _plain(node["__class__"]), *([node["content"]] if "content" in node else [])]
    return node | {"__loader__": "TupleNode", "__module__": "builtins", "__class__": "tuple", "content": items}


@dataclass
class _Tipped:
    """A member as the first stacks were weighted to hear it: the class that it picks ties with any likelier one."""

    member: Any

    def predict_proba(self, X: Any) -> np.ndarray:
        probabilities = self.member.predict_proba(X)
        picked = (probabilities * class_weights(self.member)).argmax(axis=1, keepdims=True)
        tied = probabilities >= np.take_along_axis(probabilities, picked, axis=1)
        return np.where(tied, probabilities.mean(axis=1, where=tied, keepdims=True), probabilities)


def _stack(attributes: dict[str, Any]) -> Any:
    fitted = {"members_": list(map(_Tipped, attributes["members_"])), "calibration_": attributes.pop("calibration")}
    return rebuilt("Stack-2", attributes | fitted)


def _knn(attributes: dict[str, Any]) -> Any:
    knn = SimilarityKNN(attributes["n_neighbors"])
    return knn.fit(attributes["rows_"], attributes["classes_"][attributes["codes_"]]) if "rows_" in attributes else knn


def _features(attributes: dict[str, Any]) -> Any:
    """A model keeps the words that it was trained with."""
    return rebuilt("ArabicFeatures-2", attributes | {"informal": False})


UPGRADES: dict[str, Callable[[dict[str, Any]], Any]] = {
    "ArabicFeatures": _features,
    "SimilarityKNN": _knn,
    "Stack": _stack,
}
"""For each retired name, today's object from its attributes. Those come already upgraded, and with their nets."""
