"""Things to play with in JupyterLab. Anywhere else, each shows one still example."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ipywidgets
import pandas as pd
from IPython.display import display
from PIL import Image

from evosent.data.drawn import draw_faces
from evosent.errors import InputError
from evosent.progress import is_live
from evosent.report.display import Table


def explore(draw: Callable[..., Any], **controls: Any) -> None:
    """Show what `draw` returns, and in JupyterLab give it controls: a pair is a slider's ends, and a list a menu.

    Every argument of `draw` has a default, which makes the still example.
    """

    @wraps(draw)
    def show(**values: Any) -> None:
        try:
            drawn = draw(**values)
        except InputError as error:
            drawn = Table(pd.DataFrame({"problem": [str(error)]}))
        for each in drawn if isinstance(drawn, tuple) else [drawn]:
            display(Table(each) if isinstance(each, pd.DataFrame) else each)

    if not is_live():
        return show()
    panel = ipywidgets.interactive(show, **controls)
    for control in panel.children[:-1]:
        control.continuous_update = False
        if hasattr(control.style, "description_width"):
            control.style.description_width, control.layout.width = "11em", "40em"
    display(panel)


def try_texts(model: Any, example: str) -> None:
    """Type a review, and see a saved model's answer."""

    def answer(review: str = example) -> pd.DataFrame:
        return pd.concat([pd.DataFrame({"review": [review]}), model.classify([review], explain=True)], axis=1)

    explore(answer)


def try_photos(model: Any) -> None:
    """Drop in a photo, and see a saved model's answer for each face in it."""
    from evosent.data.photos import draw_boxes, faces_in_photos

    def answer(photo: tuple = ()) -> tuple:
        with TemporaryDirectory() as folder:
            path = Path(folder, Path(photo[0]["name"]).name if photo else "drawn.png")
            path.write_bytes(photo[0]["content"]) if photo else Image.fromarray(draw_faces()[0][600]).save(path)
            [(rows, faces)] = faces_in_photos(path)
            if not len(faces):
                raise InputError(rows["note"].iloc[0])
            rows = rows.drop(columns="note").join(model.classify(faces).drop(columns="note"))
            return draw_boxes(path, rows, longest=640), rows

    explore(answer, photo=ipywidgets.FileUpload(description="Your photo") if is_live() else None)
