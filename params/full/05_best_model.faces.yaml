dataset: fer2013
encoder: auto
fine_tune_epochs: 0  # an epoch would take hours on two cores
epochs: 15
batch_size: 32
improved_counts: [24, 48, 96, 192]
show_examples: false
