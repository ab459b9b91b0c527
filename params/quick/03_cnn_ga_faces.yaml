# The paper's search on the scale model. Its candidates are looked up in the table of genes.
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
epochs: 10
searches: []
simulated_seeds: 100
final_epochs: 10
improved_counts: [8, 16, 32]
improved_epochs: 5
