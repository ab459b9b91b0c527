"""Readers of the named text datasets. Each returns all of its source's rows as `text` and `label`."""

import html
import re
import zipfile
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from evosent.data.downloads import download, labr5_members
from evosent.data.files import reading, unpack
from evosent.data.labels import POLARITY_NAMES

MASC_PER_CLASS = 1000


def named_texts(name: str) -> pd.DataFrame:
    """With `fault`, why a row is not used, and `split`, the part of a published split that it is in."""
    is_demo = name.startswith("demo-")
    paths = [Path(__file__).parent / "demo" / f"{name.removeprefix('demo-')}.csv"] if is_demo else download(name)
    with reading(paths[0] if len(paths) == 1 else paths[0].parent):
        rows = next(read for prefix, read in READERS.items() if name.startswith(prefix))(paths)
    texts = rows["text"].astype(str).fillna("").str.strip()
    faults = {
        "outside the balanced sample": ~rows.get("sampled", pd.Series(True, rows.index)),
        "no text": texts == "",
        "labelled conflict": rows["label"] == "conflict",
    }
    return rows.assign(
        text=texts, fault=np.select(list(faults.values()), list(faults), ""), split=rows.get("split", "")
    )


def _demo(paths: list[Path]) -> pd.DataFrame:
    return pd.read_csv(paths[0], keep_default_na=False)


def _masc(paths: list[Path]) -> pd.DataFrame:
    with zipfile.ZipFile(paths[0]) as archive:
        sheet = pd.read_excel(
            BytesIO(archive.read("MASC Corpus/Excel Format/MASC corpus - Main.xlsx")), engine="calamine"
        )
    rows = pd.DataFrame({"text": sheet["Text"], "label": sheet["Polarity"].str.lower(), "sampled": False})
    # Country predicts the label, so each country gives as many positives as negatives.
    jordanian = int(rows["label"][sheet["Country"] == "Jordan"].value_counts().min())
    for country, count in {"Jordan": jordanian, "Saudi Arabia": MASC_PER_CLASS - jordanian}.items():
        sample = rows[sheet["Country"] == country].groupby("label").sample(count, random_state=0)
        rows.loc[sample.index, "sampled"] = True
    return rows


def _ajgt(paths: list[Path]) -> pd.DataFrame:
    sheet = pd.read_excel(paths[0], engine="calamine", keep_default_na=False)
    return pd.DataFrame({"text": sheet["Feed"], "label": sheet["Sentiment"].str.lower()})


def _hotels(paths: list[Path]) -> pd.DataFrame:
    rows = []
    with zipfile.ZipFile(paths[0]) as archive:
        for split, file in {"train": "AR_Hotels_Train_SB2.xml", "test": "AR_HOTE_SB2_TEST.xml.gold"}.items():
            for review in ElementTree.fromstring(archive.read(f"SemEval2016_arabic/SemEval2016_arabic/{file}")):
                [overall] = review.findall(".//Opinion[@category='HOTEL#GENERAL']")
                text = " ".join(sentence.text or "" for sentence in review.iter("text"))
                rows.append((text, overall.get("polarity"), split))
    return pd.DataFrame(rows, columns=["text", "label", "split"])


def _elsahar(paths: list[Path]) -> pd.DataFrame:
    table = pd.read_csv(paths[0], keep_default_na=False)
    return pd.DataFrame({"text": table["text"], "label": table["polarity"].map(POLARITY_NAMES)})


def _labr5(paths: list[Path]) -> pd.DataFrame:
    labels = {"NEG": "negative", "NO": "neutral", "POS": "positive"}
    rows = [(text.decode(), *name.split("/")[1:3]) for name, text in labr5_members(paths[0]).items()]
    return pd.DataFrame(rows, columns=["text", "split", "label"]).replace({"label": labels})


def _labr(paths: list[Path]) -> pd.DataFrame:
    # The row lists count newlines alone; str.splitlines would also split at characters inside reviews.
    lines = paths[0].read_bytes().decode("utf-8-sig").removesuffix("\n").split("\n")
    rows = pd.DataFrame([line.split("\t", 4) for line in lines], columns=["stars", "review", "user", "book", "text"])
    split = {int(row): path.stem.split("-")[-1] for path in paths[1:] for row in path.read_bytes().split()}
    rows["split"] = [split.get(row, "") for row in rows.index]
    return rows.assign(label=np.sign(rows["stars"].astype(int) - 3).map(POLARITY_NAMES), sampled=rows["split"] != "")


def _blitzer(paths: list[Path]) -> pd.DataFrame:
    # Not well-formed XML. Taking only the title and text also leaves out the reviewers' names and places.
    review = re.compile(r"<title>(.*?)</title>.*?<review_text>(.*?)</review_text>", re.DOTALL)
    rows = [
        (html.unescape(f"{title.strip()}\n{text.strip()}"), path.stem)
        for path in paths
        for title, text in review.findall(path.read_text(encoding="utf-8"))
    ]
    return pd.DataFrame(rows, columns=["text", "label"])


def _dranziera(paths: list[Path]) -> pd.DataFrame:
    rows = [
        (line, "positive" if ".pos." in path.name else "negative")
        for path in paths
        for line in unpack(path)[0].decode().removesuffix("\n").split("\n")
    ]
    return pd.DataFrame(rows, columns=["text", "label"])


# By the start of the name; the first that fits is used.
READERS: dict[str, Callable[[list[Path]], pd.DataFrame]] = {
    "demo": _demo,
    "masc": _masc,
    "ajgt": _ajgt,
    "hotels-semeval": _hotels,
    **dict.fromkeys(["htl", "restaurants", "products"], _elsahar),
    "labr-5class": _labr5,
    "labr": _labr,
    "amazon-large": _dranziera,
    "amazon": _blitzer,
}
