"""How a text encoder was trained to be used, from the files that sentence-transformers keeps beside it."""

import json
import re
from pathlib import Path
from typing import Any

from transformers.utils import cached_file


def own_pooling(source: str) -> str:
    """The mean, unless the model says otherwise."""
    modules = _settings(source, "modules.json") or []
    path = next((module["path"] for module in modules if module["type"].endswith(".Pooling")), "1_Pooling")
    settings = _settings(source, f"{path}/config.json")
    # Older files have a switch for each way, such as "pooling_mode_cls_token".
    switched_on = [name.split("_")[2] for name, on in settings.items() if name.startswith("pooling_mode_") and on]
    return settings.get("pooling_mode") or next(iter(switched_on), "mean")


def own_prefix(source: str) -> str:
    """The model's prompt for classification, or its default one. E5 names its prompt only in its model card."""
    settings = _settings(source, "config_sentence_transformers.json")
    prompts = {name.lower(): prompt for name, prompt in settings.get("prompts", {}).items()}
    stated = prompts.get("classification") or prompts.get(str(settings.get("default_prompt_name")).lower())
    is_e5 = prompts.get("query") == "query: " or re.search(r"\be5\b(?!.*instruct)", source.lower())
    return stated or ("query: " if is_e5 else "")


def _settings(source: str, name: str) -> Any:
    path = cached_file(source, name, _raise_exceptions_for_missing_entries=False)
    return json.loads(Path(path).read_text(encoding="utf-8")) if path else {}
