# The paper's search space, with far fewer images, epochs and generations.
dataset: fer2013
per_class: 6000
population_size: 10
generations: 3
largest_filter: 20
most_filters: 100
epochs: 1
images_per_epoch: 1920
validation_images: 600
batch_size: 32
final_sizes: [3, 4, 16]
final_counts: [33, 98, 101]
final_epochs: 20
final_patience: 5
improved_counts: [24, 48, 96, 192]
improved_epochs: 45
show_examples: false
