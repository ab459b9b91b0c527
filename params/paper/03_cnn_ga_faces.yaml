# The paper's budget. It needs a GPU or a cluster: the notebook prints the cost before it starts.
dataset: fer2013
per_class: 6000
strict_experiments: [1, 2, 3, 4, 5]
repeats: 5
control_seeds: 3
population_size: 10
generations: 10
largest_filter: 20
most_filters: 100
epochs: 20
batch_size: 32
final_sizes: [3, 4, 16]
final_counts: [33, 98, 101]
final_epochs: 100
improved_counts: [48, 96, 192]
improved_epochs: 60
