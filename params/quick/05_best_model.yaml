dataset: masc
repeats: 5
population_size: 100
generations: 100
epochs: 10
batch_size: 32
lstm_units: 64
iterations: 4
improved_counts: [16, 32, 64]
