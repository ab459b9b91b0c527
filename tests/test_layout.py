"""Data flows one way, and no method leans on another."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import evosent

ROOT = Path(evosent.__file__).parent
LAYERS = ["data", "text", "search", "fast", "nets", "models", "evaluation", "report", "runs"]
METHODS = {f"models.{name}" for name in ("ga_dnn", "cnn_lstm", "cnn_ga", "aaco_svm", "ebc", "efan", "classical")}


def imports():
    """What each module imports of ours, even inside a function."""
    modules = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in ROOT.rglob("*.py")
    }
    found = {}
    for module, path in modules.items():
        nodes = [node for node in ast.walk(ast.parse(path.read_bytes())) if isinstance(node, ast.ImportFrom)]
        pairs = [
            (node.module.removeprefix("evosent").lstrip("."), each.name)
            for node in nodes
            for each in node.names
            if node.module.startswith("evosent")
        ]
        found[module] = {
            name if (name := f"{parent}.{child}".lstrip(".")) in modules else parent for parent, child in pairs
        }
    return found


def test_no_folder_imports_a_later_one_and_there_is_no_cycle():
    def layer(module):
        return LAYERS.index(folder) if (folder := module.partition(".")[0]) in LAYERS else -1

    assert [
        (module, other) for module, others in imports().items() for other in others if layer(other) > layer(module)
    ] == []
    TopologicalSorter(imports()).prepare()


def test_no_method_imports_another():
    assert {
        module: others & METHODS for module, others in imports().items() if module in METHODS and others & METHODS
    } == {}
