# A much smaller space than the paper's, so that a candidate learns within seconds.
dataset: fer2013
per_class: 6000
experiments: [2]
searches: [random]
population_size: 4
largest_filter: 4
most_filters: 16
epochs: 2
validation_images: 600
final_epochs: 3
improved_epochs: 3
