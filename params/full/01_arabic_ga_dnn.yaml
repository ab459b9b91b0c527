dataset: [masc, ajgt]
repeats: 10
paper_repeats: 10
control_repeats: 3
population_size: 200
generations: 400
epochs: 400
ablation_lexicons: [nileulex]
show_examples: false
