dataset: [masc, ajgt, hotels-semeval]
repeats: 5
borrow: auto
encoder: auto
fine_tune_epochs: 2
population_size: 200
generations: 400
epochs: 10
batch_size: 32
lstm_units: 64
iterations: 4
show_examples: false
