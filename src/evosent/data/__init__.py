"""Datasets by name, users' own files, and their splits."""

from evosent.data.catalogue import CATALOGUE, GROUPS, cache_folder, data_folder, is_present
from evosent.data.copies import distinct_rows
from evosent.data.dataset import Dataset
from evosent.data.downloads import download
from evosent.data.fer import EMOTIONS, ferplus_majority
from evosent.data.lenders import load_lenders
from evosent.data.load import (
    face_datasets,
    is_arabic,
    kind_of,
    language_of,
    load_datasets,
    load_faces,
    load_lexicon,
    load_texts,
    text_datasets,
)
from evosent.data.splits import Split, has_copy_in_training, make_splits, make_transfers
