dataset: [amazon-electronics, amazon-kitchen]
repeats: 1
ants: 8
iterations: 5
