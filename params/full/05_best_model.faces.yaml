dataset: fer2013
encoder: facebook/dinov2-base
image_side: 112
fine_tune_epochs: 0  # an epoch costs 25 minutes of a core
epochs: 15
batch_size: 32
improved_counts: [24, 48, 96, 192]
show_examples: false
