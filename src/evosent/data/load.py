from typing import Any

import numpy as np
import pandas as pd

from evosent.data.catalogue import CATALOGUE, expand
from evosent.data.corpora import named_texts
from evosent.data.dataset import Dataset, keep_rows
from evosent.data.downloads import download
from evosent.data.drawn import draw_faces
from evosent.data.fer import read_fer2013


def _names(source: Any) -> list[str]:
    return [name for item in ([source] if isinstance(source, str) else source) for name in expand(item)]


def text_datasets(source: Any, *, neutral: bool = False, **options: Any) -> list[Dataset]:
    return [named_texts(name, neutral) for name in _names(source)]


def face_datasets(source: Any, *, emotions: Any = ("sad", "happy"), positive_label: str = "") -> list[Dataset]:
    classes = sorted(emotions, key=lambda emotion: emotion == (positive_label or "happy"))
    return [
        keep_rows(name, *draw_faces(), classes, "demo", CATALOGUE[name].note, {})
        if name == "demo-faces"
        else keep_rows(name, *read_fer2013(), classes, "public", CATALOGUE[name].note, {})
        for name in _names(source)
    ]


def kind_of(source: Any) -> str:
    return CATALOGUE[_names(source)[0]].kind


def load_texts(source: Any, **options: Any) -> pd.DataFrame:
    [data] = text_datasets(source, **options)
    return pd.DataFrame({"text": data.X, "label": np.array(data.classes)[data.y]})


def load_faces(source: Any, **options: Any) -> tuple[np.ndarray, np.ndarray]:
    [data] = face_datasets(source, **options)
    return data.X, np.array(data.classes)[data.y]


def load_lexicon(source: Any) -> dict[str, int]:
    table = pd.read_excel(download(source)[0], header=9)
    return {str(t).strip(): 1 if "pos" in p else -1 for t, p in zip(table["Term"], table["Polarity"], strict=True)}
