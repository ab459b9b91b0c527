dataset: [amazon-electronics, amazon-kitchen]
repeats: 3
paper_repeats: 1
ants: 8
iterations: 5
