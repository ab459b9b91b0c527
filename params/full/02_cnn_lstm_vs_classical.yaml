dataset: [labr-5class, hotels-semeval, restaurants]
repeats: 10
folds: 5
batch_size: 64
lstm_units: 300
show_examples: false
