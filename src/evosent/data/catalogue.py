"""The named datasets: what each one is, which files it needs and where they come from."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote

import pooch

from evosent.errors import InputError, suggest


def data_folder() -> Path:
    """Where the public datasets live. Only a download writes here."""
    return Path(os.environ.get("EVOSENT_DATA") or pooch.os_cache("evosent") / "data").expanduser()


def cache_folder() -> Path:
    """Where derived files live. Anything in it can be deleted."""
    return Path(os.environ.get("EVOSENT_CACHE") or pooch.os_cache("evosent") / "cache").expanduser()


@dataclass(frozen=True)
class File:
    path: str  # within the data folder
    url: str
    other_forms: tuple[str, ...] = ()  # the same content, packed another way

    def find(self) -> Path | None:
        paths = (data_folder() / form for form in (*self.other_forms, self.path))
        return next((path for path in paths if os.access(path, os.R_OK)), None)


@dataclass(frozen=True)
class Entry:
    kind: Literal["text", "faces", "lexicon", "votes", "weights"]
    description: str
    credit: str  # who labelled it, and the citation
    files: tuple[File, ...] = ()
    terms: str = "MIT"
    kin: tuple[str, ...] = ()  # its collection, and what its reviews are of where another collection may hold them too

    @property
    def note(self) -> str:
        return f"{self.description}, {self.credit}."


def _github(repo: str, commit: str, folder: str, *paths: str, depth: int = 1) -> tuple[File, ...]:
    """Files of one repository folder. The last `depth` parts of each path are the same there as here."""
    base = f"https://raw.githubusercontent.com/{repo}/{commit}/{folder}"
    return tuple(File(path, base + quote("/".join(path.split("/")[-depth:]))) for path in paths)


def _elsahar(file: str, description: str, *kin: str) -> Entry:
    repo = "hadyelsahar/large-arabic-sentiment-analysis-resouces"
    files = _github(repo, "2a99dc508c0203eb8ef733fa29228fba2aa61682", "datasets/", f"elsahar/{file}")
    credit = "labelled by their writers' ratings (ElSahar and El-Beltagy 2015)"
    return Entry("text", description, credit, files, "none stated", ("elsahar", *kin))


def _blitzer(folder: str, topic: str, department: str) -> Entry:
    paths = [f"blitzer/{folder}/{label}.review" for label in ("negative", "positive")]
    commit = "f35a75418ea0ecf75dd85237bfcf68c224533747"
    files = _github("lorenzoritter/domainadaption", commit, "sorted_data_acl/", *paths, depth=2)
    credit = "labelled by their writers' stars (Blitzer, Dredze and Pereira 2007)"
    return Entry(
        "text", f"2,000 English Amazon reviews of {topic}", credit, files, "ask the source", ("blitzer", department)
    )


def _dranziera(topic: str, *folders: str) -> Entry:
    paths = [f"dranziera/{f}/{f}.{label}.{n}.txt" for f in folders for label in ("neg", "pos") for n in range(5)]
    commit = "04324e0394c1e801fd0302bac496f1abd6590825"
    plain = _github("almeidaw/fuzzynlp", commit, "dataset/in_domain/", *paths, depth=2)
    files = tuple(File(file.path, file.url, (f"{file.path}.bz2",)) for file in plain)
    credit = "labelled by their writers' stars (the Dranziera protocol, LREC 2016)"
    description = f"{50_000 * len(folders):,} English Amazon reviews of {topic}"
    return Entry("text", description, credit, files, "ask the source", ("dranziera", *folders))


_FERPLUS = _github("microsoft/FERPlus", "ae2128abf776409c93e50cf7c9d87180673314e6", "", "fer2013/fer2013new.csv")

CATALOGUE: dict[str, Entry] = {
    "demo-arabic": Entry("text", "Arabic demo reviews", "made for this project and model-labelled"),
    "demo-english": Entry("text", "English demo reviews", "made for this project and model-labelled"),
    "demo-faces": Entry("faces", "Demo faces in seven expressions", "made for this project and drawn by code"),
    "masc": Entry(
        "text",
        "2,000 Jordanian and Saudi reviews from MASC, balanced within each country",
        "labelled by two native speakers (Al-Moslmi et al. 2018)",
        _github("almoslmi/masc", "63766ddbe2d7d3ab2995bafed1a90136cbabd897", "", "masc/MASC Corpus.zip"),
        "research only",
    ),
    "ajgt": Entry(
        "text",
        "1,800 Jordanian tweets (AJGT)",
        "as labelled in the published corpus (Alomari, ElSherif and Shaalan 2017)",
        _github("komari6/Arabic-twitter-corpus-AJGT", "19f8d21a400ee23d519ee71c59e556687e72f927", "", "ajgt/AJGT.xlsx"),
        "AFL 3.0",
    ),
    "hotels-semeval": Entry(
        "text",
        "Arabic hotel reviews from SemEval-2016 task 5",
        "labelled by the task's annotators (Al-Smadi et al. 2016)",
        _github(
            "msmadi/ABSA-Hotels",
            "55cee57310be81c8bb94d3189e76f5c9116610cf",
            "",
            "hotels-semeval/SemEval2016_arabic.zip",
        ),
        kin=("htl",),
    ),
    "htl": _elsahar("HTL.csv", "Arabic hotel reviews (HTL)", "htl"),
    "restaurants": _elsahar("RES1.csv", "Arabic restaurant reviews"),
    "products": _elsahar("PROD.csv", "Arabic product reviews"),
    "labr": Entry(
        "text",
        "The balanced 16,448 Arabic book reviews of LABR",
        "labelled by their writers' stars (Aly and Atiya 2013)",
        _github(
            "mohamedadaly/LABR",
            "7f8a53f6dd24ccff533d6ffd6d88f0159897eeeb",
            "data/",
            *("labr/reviews.tsv", "labr/2class-balanced-train.txt", "labr/2class-balanced-test.txt"),
        ),
        "GPL-2",
        ("labr",),
    ),
    "labr-5class": Entry(
        "text",
        "The polar Arabic book reviews of LABR's five-class balanced split",
        "labelled by their writers' stars (Aly and Atiya 2013)",
        (
            File(
                "labr-5class/labr5.zip",
                "https://github.com/kathrein/Shami-Sentiment-Analyzer/archive/"
                "20589827e68a48924838a94a5e67eef445206864.zip",
            ),
        ),
        "GPL-2 at its origin",
        ("labr",),
    ),
    "amazon-books": _blitzer("books", "books", "Books"),
    "amazon-dvd": _blitzer("dvd", "DVDs", "Movies_TV"),
    "amazon-electronics": _blitzer("electronics", "electronics", "Electronics"),
    "amazon-kitchen": _blitzer("kitchen_&_housewares", "kitchen goods", "Home_Kitchen"),
    "amazon-large-books": _dranziera("books", "Books"),
    "amazon-large-dvd": _dranziera("films and television", "Movies_TV"),
    "amazon-large-electronics": _dranziera("electronics", "Electronics"),
    "amazon-large-kitchen": _dranziera("home and kitchen goods", "Home_Kitchen"),
    "amazon-large-pooled": _dranziera("four domains", "Books", "Movies_TV", "Electronics", "Home_Kitchen"),
    "fer2013": Entry(
        "faces",
        "FER2013's 48×48 grey photos of faces in seven expressions",
        "with the challenge's own labels (Goodfellow et al. 2013)",
        (
            File(
                "fer2013/fer2013.tar.gz",
                "https://huggingface.co/datasets/DerrickUnleashed/FER-2013/resolve/"
                "5b1d92d29dea477a4c13af5f928b2baee3744951/fer2013.tar.gz",
                ("fer2013/fer2013.csv", "fer2013/fer2013.csv.bz2"),
            ),
            *_FERPLUS,  # read after hours of training, which is too late to learn that it cannot be fetched
        ),
        "none seen",
    ),
    "ferplus": Entry(
        "votes", "FER+: ten votes on each FER2013 photo", "cast by crowd workers (Barsoum et al. 2016)", _FERPLUS
    ),
    "yunet": Entry(
        "weights",
        "YuNet, which finds the faces in photos",
        "as trained by its authors (Wu, Peng and Yu 2023)",
        _github(
            "ShiqiYu/libfacedetection.train",
            "0047ac24afb1a50a0c6105001c89d1b5b805dbf1",
            "onnx/",
            "yunet/yunet_n_dynamic.onnx",
        ),
        "Apache 2.0",
    ),
    "nileulex": Entry(
        "lexicon",
        "NileULex: 5,953 polar words and phrases in Egyptian and standard Arabic",
        "as labelled in the published lexicon (El-Beltagy 2016)",
        _github("NileTMRG/NileULex", "022450eed8121e750f15f201fc3529629e827d3a", "", "nileulex/NileULex_v0.27.xlsx"),
        "free for research; commercial use needs approval",
    ),
}

GROUPS = {
    group: [f"{group}-{domain}" for domain in ("books", "dvd", "electronics", "kitchen")]
    for group in ("amazon", "amazon-large")
}


def expand(name: str) -> list[str]:
    """The catalogue names that a name or a group stands for."""
    if name not in CATALOGUE and name not in GROUPS:
        raise InputError(f"There is no dataset named '{name}'.{suggest(name, [*CATALOGUE, *GROUPS])}")
    return GROUPS.get(name, [name])


def are_siblings(name: str, other: str) -> bool:
    """Whether they are one dataset, or come from one collection, or may hold the same reviews."""
    kin = [{each, *(CATALOGUE[each].kin if each in CATALOGUE else ())} for each in (name, other)]
    return not kin[0].isdisjoint(kin[1])


def is_present(name: str) -> bool:
    """Whether a dataset or group loads without a download."""
    return all(file.find() for member in expand(name) for file in CATALOGUE[member].files)
