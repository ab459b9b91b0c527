dataset: fer2013
encoder: facebook/dinov2-small
fine_tune_epochs: 2
fine_tune_rate: 1.0e-5
epochs: 15
batch_size: 32
improved_counts: [24, 48, 96, 192]
show_examples: false
