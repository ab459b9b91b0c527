"""The names under which a saved model holds our code. What is not listed here is never imported on a file's word.

A name outlives any move or renaming of its class: only its home changes. It stands for one set of attributes, so a
class whose attributes change takes a new name, and `upgrades.py` says what becomes of the old one.
"""

from importlib import import_module
from typing import Any

HOMES = {
    "AntColonySVC": "models.svm.colony_svm.AntColonySVC",
    "ApproximateSVM": "models.svm.kernel_svm.ApproximateSVM",
    "ArabicFeatures": "text.features.ArabicFeatures",
    "BackpropMLPClassifier": "models.dense.mlp.BackpropMLPClassifier",
    "BestSetting": "models.texts.classical.BestSetting",
    "CNNClassifier": "models.faces.cnn.CNNClassifier",
    "Calibrated": "models.calibration.Calibrated",
    "Calibration": "models.calibration.Calibration",
    "Cleanser": "text.cleansing.Cleanser",
    "EFANClassifier": "models.texts.efan.EFANClassifier",
    "Encoder": "models.pretrained.encoder.Encoder",
    "EntropyBasedClassifier": "models.texts.ebc.EntropyBasedClassifier",
    "ExactSVM": "models.svm.kernel_svm.ExactSVM",
    "FastConv2D": "models.faces.dft_conv_net.FastConv2D",
    "FineTunedClassifier": "models.pretrained.classifiers.FineTunedClassifier",
    "FrozenClassifier": "models.pretrained.classifiers.FrozenClassifier",
    "FusedBatchNormalization": "models.faces.cnn_net.FusedBatchNormalization",
    "GeneticCNNClassifier": "models.faces.genetic_cnn.GeneticCNNClassifier",
    "GeneticMLPClassifier": "models.dense.genetic_mlp.GeneticMLPClassifier",
    "Kernel": "models.svm.kernels.Kernel",
    "KernelFeatures": "models.svm.kernels.KernelFeatures",
    "KernelSVC": "models.svm.kernel_svm.KernelSVC",
    "LearnedLexicon": "models.dense.learned_lexicon.LearnedLexicon",
    "NBLinearClassifier": "models.texts.nbsvm.NBLinearClassifier",
    "Ngrams": "models.texts.ngrams.Ngrams",
    "SequenceClassifier": "models.texts.sequence.SequenceClassifier",
    "SimilarityKNN": "models.texts.classical.SimilarityKNN",
    "Stack-2": "models.calibration.Stack",
    "TunedLinearSVC": "models.svm.linear_svm.TunedLinearSVC",
    "Unchanged": "models.texts.ebc.Unchanged",
    "Vocabulary": "models.texts.tokens.Vocabulary",
    "WordCharNgrams": "models.texts.word_char_ngrams.WordCharNgrams",
    "WordTfidf": "models.texts.ngrams.WordTfidf",
    "even_lighting": "models.faces.pixels.even_lighting",
}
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
    Functional DTypePolicy __keras_tensor__ __ellipsis__ __slice__ __tuple__
    GlorotUniform Ones Orthogonal RandomUniform Zeros
    BatchNormalization Conv1D Conv2D Dense Dropout Embedding Flatten GlobalMaxPooling1D InputLayer LSTM
    LayerNormalization MaxPooling1D MaxPooling2D ReLU Rescaling Softmax ZeroPadding1D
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
