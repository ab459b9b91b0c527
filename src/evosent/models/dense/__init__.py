"""The GA-DNN study's dense net: evolved, or trained by back-propagation."""
