"""The same results sooner. Each piece is tested equal to its plain form, and no method needs it to be read."""
