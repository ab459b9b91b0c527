# The paper's budget with nothing looked up. It needs a GPU or a cluster.
dataset: fer2013
per_class: 6000
population_size: 10
generations: 10
largest_filter: 20
most_filters: 100
batch_size: 32
scale_epochs: 10
final_sizes: [3, 4, 16]
final_counts: [33, 98, 101]
scale: 1
epochs: 20
experiments: [1, 2, 3, 4, 5]
simulated_seeds: 500
look_up: false
searches: [random, grid, halving]
repeats: 5
control_seeds: 3
final_epochs: 100
improved_counts: [48, 96, 192]
improved_epochs: 60
