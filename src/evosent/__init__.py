"""Four published sentiment methods, rebuilt as scikit-learn estimators."""

import os

from evosent.lazy import lazy_names

os.environ.setdefault("KERAS_BACKEND", "torch")

__getattr__, __dir__, __all__ = lazy_names(
    __name__,
    {
        "data": "load_faces load_texts",
        "errors": "InputError",
        "models": "AntColonySVC GeneticCNNClassifier GeneticMLPClassifier SequenceClassifier",
        "nets.face_cnn": "build_cnn",
        "runs.evaluate": "evaluate",
        "runs.predict": "predict",
        "runs.saved_model": "load_model",
        "text": "ArabicFeatures",
    },
)
