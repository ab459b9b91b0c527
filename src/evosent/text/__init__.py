"""Cleansing, word lists, the twenty features and tokens."""

from evosent.text.cleansing import Cleanser, any_language_cleanser, cnn_lstm_cleanser, ga_dnn_cleanser
from evosent.text.features import GROUPS, ArabicFeatures
