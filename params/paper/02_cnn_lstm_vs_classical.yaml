dataset: [htl, labr]
repeats: 10
paper_repeats: 5
table_1_folds: 5
epochs: 10
batch_size: 64
lstm_units: 300
