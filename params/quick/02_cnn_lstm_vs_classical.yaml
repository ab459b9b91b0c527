dataset: hotels-semeval
repeats: 3
folds: 3
batch_size: 32
lstm_units: 64
