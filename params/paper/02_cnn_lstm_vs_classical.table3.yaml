# Table 3 alone: the three nets, beside the controls.
dataset: [htl, labr]
models: [cnn, lstm, cnn-lstm]
variants: false
repeats: 5
paper_repeats: 5
epochs: 10
batch_size: 64
lstm_units: 300
