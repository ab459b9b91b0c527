"""Every estimator: the papers' methods, their rivals, the controls and our own. None imports Keras until fitted."""

from evosent.models.aaco_svm import AntColonySVC
from evosent.models.borrowed import borrowed_model, lexicon_model
from evosent.models.classical import SimilarityKNN, classical_model
from evosent.models.cnn_ga import EXPERIMENTS, FINAL_GENE, GeneticCNNClassifier
from evosent.models.cnn_lstm import SequenceClassifier
from evosent.models.ebc import EntropyBasedClassifier
from evosent.models.efan import EFANClassifier
from evosent.models.encoder import find_encoder, good_encoder
from evosent.models.face_cnn import OUR_CHANGES, CNNClassifier
from evosent.models.ga_dnn import BackpropMLPClassifier, GeneticMLPClassifier
from evosent.models.gene_simulation import Surrogate
from evosent.models.gene_table import GENES, read_genes
from evosent.models.linear import LearnedLexicon, NBLinearClassifier, linear_face_model, linear_text_model
from evosent.models.ngrams import WordTfidf
from evosent.models.pretrained import FineTunedClassifier, FrozenClassifier, embed_once
from evosent.models.stack import Stack
from evosent.models.svm import KernelSVC, TunedLinearSVC
from evosent.models.tuning import BestSetting
