"""Classifiers on a pretrained Hugging Face encoder, of texts or of faces. They need the `pretrained` extra."""
