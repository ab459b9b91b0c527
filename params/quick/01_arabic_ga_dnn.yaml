dataset: masc
repeats: 5
population_size: 100
generations: 100
epochs: 50
