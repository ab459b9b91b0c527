# The paper's settings and lexicon. Its own reviews could not be obtained, so masc stands in.
dataset: masc
repeats: 10
paper_repeats: 10
control_repeats: 10
population_size: 200
generations: 400
epochs: 400
lexicons: [nileulex]
