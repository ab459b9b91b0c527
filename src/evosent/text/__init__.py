"""From texts to words, the word lists, and the twenty features."""
