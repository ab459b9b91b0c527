dataset: labr-5class
repeats: 5
borrow: auto
encoder: auto
fine_tune_epochs: 0  # to keep the run short
population_size: 200
generations: 400
epochs: 10
batch_size: 32
lstm_units: 64
iterations: 4
show_examples: false
