"""Classifiers of raw texts."""
