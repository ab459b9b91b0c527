"""The Keras models, and their one training loop. Importing any of these imports Keras."""
