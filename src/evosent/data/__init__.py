"""Datasets by name, and users' own files."""

from evosent.data.catalogue import CATALOGUE, GROUPS, cache_folder, data_folder, is_present
from evosent.data.dataset import Dataset
from evosent.data.downloads import download
from evosent.data.fer import EMOTIONS, ferplus_majority
from evosent.data.files import decode
from evosent.data.load import face_datasets, kind_of, load_faces, load_lexicon, load_texts, text_datasets

__all__ = [
    "CATALOGUE",
    "EMOTIONS",
    "GROUPS",
    "Dataset",
    "cache_folder",
    "data_folder",
    "decode",
    "download",
    "face_datasets",
    "ferplus_majority",
    "is_present",
    "kind_of",
    "load_faces",
    "load_lexicon",
    "load_texts",
    "text_datasets",
]
