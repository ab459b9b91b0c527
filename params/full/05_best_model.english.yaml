dataset: amazon
repeats: 5
borrow: auto
encoder: auto
max_tokens: 512
fine_tune_epochs: 0  # to keep the run short
epochs: 10
batch_size: 32
lstm_units: 64
iterations: 4
show_examples: false
