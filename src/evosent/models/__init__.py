"""The estimators. Only the modules named `*_net` and `training` import Keras, and estimators load them on use."""
