dataset: hotels-semeval
repeats: 4
table_1_folds: 3
epochs: 10
batch_size: 32
lstm_units: 64
