dataset: [htl, labr]
repeats: 10
paper_repeats: 5
folds: 5
batch_size: 64
lstm_units: 300
