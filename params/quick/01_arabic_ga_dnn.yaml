dataset: masc
repeats: 10
population_size: 100
generations: 100
epochs: 50
