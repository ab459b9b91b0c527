"""Datasets by name, and users' own files."""

from evosent.data.catalogue import CATALOGUE, GROUPS, cache_folder, data_folder, is_present
from evosent.data.dataset import Dataset
from evosent.data.downloads import download
from evosent.data.fer import EMOTIONS, ferplus_majority
from evosent.data.images import IMAGE_SUFFIXES, open_grey, to_face
from evosent.data.load import face_datasets, is_arabic, kind_of, load_faces, load_lexicon, load_texts, text_datasets

__all__ = [
    "CATALOGUE",
    "Dataset",
    "EMOTIONS",
    "GROUPS",
    "IMAGE_SUFFIXES",
    "cache_folder",
    "data_folder",
    "download",
    "face_datasets",
    "ferplus_majority",
    "is_arabic",
    "is_present",
    "kind_of",
    "load_faces",
    "load_lexicon",
    "load_texts",
    "open_grey",
    "text_datasets",
    "to_face",
]
