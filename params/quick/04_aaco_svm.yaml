dataset: [amazon-electronics, amazon-kitchen]
repeats: 5
paper_repeats: 1
ants: 8
iterations: 5
