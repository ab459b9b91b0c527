dataset: [masc, ajgt, hotels-semeval, labr-5class]
repeats: 5
encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
max_tokens: 128  # what this encoder was trained on
fine_tune_epochs: 2
fine_tune_rate: 1.0e-4
population_size: 200
generations: 400
epochs: 10
batch_size: 32
lstm_units: 64
iterations: 4
show_examples: false
