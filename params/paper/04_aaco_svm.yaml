# The paper's reviews are not published, and it states no settings. These sets come nearest to its scale.
dataset: amazon-large
large_repeats: 10
control_seeds: 10
ants: 10
iterations: 10
