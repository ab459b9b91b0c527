# The paper's search at its budget. A candidate that the table of genes lacks is trained, which takes many minutes.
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
searches: [random, grid]
final_epochs: 20
improved_counts: [24, 48, 96, 192]
improved_epochs: 45
ablations: true
show_examples: false
