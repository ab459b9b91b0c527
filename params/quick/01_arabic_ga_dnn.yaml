dataset: masc
repeats: 3
population_size: 100
generations: 100
epochs: 50
