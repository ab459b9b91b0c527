"""What computed a result: the code, the libraries and the machine."""

import hashlib
import platform
import sys
from importlib.metadata import distributions, version
from pathlib import Path
from typing import Any

import joblib

from evosent.cache import open_cache
from evosent.data import cache_folder
from evosent.devices import device

PACKAGE = Path(__file__).parents[1]
# Data is known by its content, and reports compute nothing, so editing either costs no retraining.
_COMPUTING_CODE = (
    "cache.py",
    "tasks.py",
    "text/**/*",
    "search/*",
    "models/*",
    "nets/*",
    "fast/*",
    "evaluation/trials.py",
)
_LIBRARIES = (
    "keras",
    "numpy",
    "optuna",
    "pandas",
    "scikit-learn",
    "scipy",
    "stopwordsiso",
    "textblob",
    "torch",
    "transformers",
)


def code_hash(package: Path = PACKAGE) -> str:
    paths = sorted(
        path for pattern in _COMPUTING_CODE for path in package.glob(pattern) if path.suffix in (".py", ".txt")
    )
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()[:12]


# A kernel keeps the code that it imported, so an edit made later must not name its results.
CODE_HASH = code_hash()


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {
        name: found.version for name in _LIBRARIES for found in distributions(name=name)
    }


def results_memory() -> joblib.Memory:
    """The cache of finished work. Other code or other library versions get another folder."""
    return open_cache(cache_folder() / "results" / joblib.hash((CODE_HASH, library_versions()))[:12])


def provenance() -> dict[str, Any]:
    hardware = {"system": platform.system(), "machine": platform.machine(), "cores": joblib.cpu_count()}
    hardware["device"] = device()
    if device().startswith("cuda") and (torch := sys.modules.get("torch")):
        hardware["gpu"] = torch.cuda.get_device_name()
    return {
        "code": {"evosent": version("evosent"), "hash": CODE_HASH},
        "libraries": library_versions(),
        "hardware": hardware,
    }
