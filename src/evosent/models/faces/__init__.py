"""CNNs for faces, and the search that designs them."""
