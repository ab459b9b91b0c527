dataset: [amazon, amazon-large]
repeats: 10
large_repeats: 3
paper_repeats: 3
control_seeds: 10
ants: 10
iterations: 10
show_examples: false
