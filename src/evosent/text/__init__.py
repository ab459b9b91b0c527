"""Arabic cleansing, word lists and the twenty features."""
