"""The names under which a saved model holds our code. What is not listed here is never imported on a file's word.

A name outlives any move or renaming of its class: only its home changes. It stands for one set of attributes, so a
class whose attributes change takes a new name, and `upgrades.py` says what becomes of the old one.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "fast.convolution": "FastConv2D",
    "fast.kernel_features": "ApproximateSVM KernelFeatures",
    "fast.lstm": "FastLSTM",
    "fast.map_layers": "FastDropout FastMaxPooling2D FusedBatchNormalization",
    "fast.ngrams": "Ngrams",
    "fast.rmsprop": "FastEmbedding",
    "models.aaco_svm": "AntColonySVC",
    "models.borrowed": "Borrowed with_net_polarity",
    "models.calibration": "Calibrated Calibration",
    "models.classical": "SimilarityKNN-2 similarities",
    "models.cnn_ga": "GeneticCNNClassifier",
    "models.cnn_lstm": "SequenceClassifier",
    "models.ebc": "EntropyBasedClassifier Unchanged",
    "models.efan": "EFANClassifier",
    "models.encoder": "Encoder",
    "models.face_cnn": "CNNClassifier",
    "models.ga_dnn": "BackpropMLPClassifier GeneticMLPClassifier",
    "models.linear": "LearnedLexicon NBLinearClassifier even_lighting",
    "models.ngrams": "WordCharNgrams WordTfidf",
    "models.pretrained": "FineTunedClassifier FrozenClassifier",
    "models.stack": "Stack-2",
    "models.svm": "ExactSVM Kernel KernelSVC TunedLinearSVC",
    "models.tuning": "BestSetting",
    "text.cleansing": "Cleanser",
    "text.features": "ArabicFeatures-2",
    "text.tokens": "Vocabulary",
}
HOMES = {name: f"{module}.{name.partition('-')[0]}" for module, names in _MODULES.items() for name in names.split()}
_NAMES = {f"evosent.{home}": name for name, home in HOMES.items()}

# skops itself admits plain data, NumPy's arrays and arithmetic, and scikit-learn's estimators.
LIBRARY_TYPES = (
    "builtins.frozenset",
    "scipy.sparse._csc.csc_array",
    "scipy.sparse._csc.csc_matrix",
    "scipy.sparse._csr.csr_array",
    "scipy.sparse._csr.csr_matrix",
    "sklearn.tree._tree.Tree",
)
KERAS_TYPES = """
    Functional Sequential DTypePolicy __keras_tensor__ __ellipsis__ __slice__ __tuple__
    GlorotNormal GlorotUniform HeNormal HeUniform Ones Orthogonal RandomNormal RandomUniform Zeros L1 L1L2 L2
    Activation AveragePooling1D AveragePooling2D BatchNormalization Bidirectional Conv1D Conv2D Dense Dropout Embedding
    Flatten GlobalAveragePooling1D GlobalMaxPooling1D GRU InputLayer LayerNormalization LSTM MaxPooling1D MaxPooling2D
    MultiHeadAttention ReLU Rescaling SimpleRNN Softmax SpatialDropout1D ZeroPadding1D
    Add Cast Clip Concatenate Cumsum Equal Exp ExpandDims GetItem Greater LessEqual LogicalAnd Multiply NotEqual
    Subtract Sum TakeAlongAxis TrueDivide
""".split()  # noqa: SIM905

TAG = "evosent"
"""One of our objects is saved as the tuple `(TAG, name, attributes)`, and one of our functions as `(TAG, name)`."""


def name_of(code: Any) -> str | None:
    """The saved name of a class or function, if it is ours."""
    return _NAMES.get(f"{code.__module__}.{code.__qualname__}")


def named(name: str) -> Any:
    module, _, attribute = HOMES[name].rpartition(".")
    return getattr(import_module(f"evosent.{module}"), attribute)


def rebuilt(name: str, attributes: dict[str, Any]) -> Any:
    """An object of the named class with these attributes. None of its code runs."""
    instance = object.__new__(named(name))
    vars(instance).update(attributes)
    return instance
