"""The rows of other datasets that a model may learn from, without meeting the rows that it will be scored on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evosent.data.catalogue import CATALOGUE, are_siblings
from evosent.data.copies import copy_groups
from evosent.data.dataset import Dataset
from evosent.data.load import Item, language_of, resolve, text_datasets
from evosent.data.splits import TO, shuffled_classes
from evosent.errors import InputError

BY_LANGUAGE = {
    "arabic": ["masc", "ajgt", "hotels-semeval", "restaurants", "products", "labr-5class"],
    "english": ["amazon-large"],
}
MOST_ROWS = 40_000
SAME_SOURCE = 0.2  # the share of a dataset's rows which, found in a lender, shows that it was drawn from it


def load_lenders(borrow: str | Sequence[Item], datasets: Sequence[Dataset]) -> dict[str, list[Dataset]]:
    """For each dataset's name, what it borrows: a balanced sample of each source, or of its language's for "auto".

    A dataset never borrows from itself or its siblings, nor any copy of one of its rows.
    """
    if not borrow or (borrow == "auto" and datasets[0].kind == "faces"):
        return {}
    if datasets[0].kind == "faces":
        raise InputError("`borrow` is for texts. For faces, use a pretrained `encoder`.")
    wanted = {data.name: BY_LANGUAGE.get(language_of(data), []) if borrow == "auto" else borrow for data in datasets}
    sources = {name: resolve(source, "text") if source else {} for name, source in wanted.items()}
    distinct = {name: item for each in sources.values() for name, item in each.items()}
    loaded = {name: replace(text_datasets(item)[0], name=name) for name, item in distinct.items()}
    if len({lender.classes if lender.classes[2:] else () for lender in loaded.values()}) > 1:
        raise InputError("The datasets in `borrow` must all have two classes, or all have the same ones.")
    return {data.name: _lent_to(data, [loaded[name] for name in sources[data.name]]) for data in datasets}


def terms_of(lender: Dataset) -> str:
    return CATALOGUE[lender.name].terms if lender.name in CATALOGUE else "your own file"


def _lent_to(data: Dataset, lenders: list[Dataset]) -> list[Dataset]:
    own = data.name.split(TO)
    lenders = [lender for lender in lenders if not any(are_siblings(lender.name, name) for name in own)]
    samples = [_balanced_sample(lender, MOST_ROWS // len(lenders)) for lender in lenders]
    everything = replace(data, X=np.concatenate([each.X for each in (data, *samples)]))
    ours, *theirs = np.split(copy_groups(everything), np.cumsum([len(each) for each in (data, *samples)])[:-1])
    for lender, sample, groups in zip(lenders, samples, theirs, strict=True):
        found, by_chance = np.isin(np.unique(ours), groups).mean(), 2 / len(data)
        if found > SAME_SOURCE * len(sample) / len(lender) + by_chance:
            own.append(lender.name)
    return [
        sample.take(~np.isin(groups, ours))
        for sample, groups in zip(samples, theirs, strict=True)
        if not any(are_siblings(sample.name, name) for name in own)
    ]


def _balanced_sample(lender: Dataset, most: int) -> Dataset:
    """Or else a word that only tells the sources apart would seem to tell the class."""
    classes = shuffled_classes(lender.y, np.random.default_rng(0))
    size = min(most // len(classes), *map(len, classes))
    return lender.take(np.concatenate([rows[:size] for rows in classes]))
