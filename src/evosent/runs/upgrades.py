"""How what earlier releases saved becomes today's objects, with the same labels."""

import io
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from evosent.models.base import class_weights
from evosent.models.classical import SimilarityKNN
from evosent.runs.saved_names import TAG, rebuilt


def from_format_1(path: Path) -> bytes:
    """The skops file as format 2 has it. Format 1 named our code by its module, and those names are now the table's."""
    upgraded = io.BytesIO()
    with ZipFile(path) as old, ZipFile(upgraded, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(
                name, json.dumps(json.loads(content, object_hook=_tagged)) if name == "schema.json" else content
            )
    return upgraded.getvalue()


def _tagged(node: dict[str, Any]) -> dict[str, Any]:
    if not str(node.get("__module__")).startswith("evosent."):
        return node
    text = {"__loader__": "JsonNode", "__module__": "builtins", "__class__": "str"}
    items = [text | {"content": json.dumps(word)} for word in (TAG, node["__class__"])]
    items += [node["content"]] if "content" in node else []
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
