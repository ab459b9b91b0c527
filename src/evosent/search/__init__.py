"""Searches that know nothing of sentiment. `ask` gives a batch of candidates and `tell` takes their scores."""
