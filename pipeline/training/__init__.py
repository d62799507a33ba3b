"""Everything that learns.

data      labelled data on disk, and distorted copies of it
synth     generated pages with known truth
adapt     `recognize train`
evaluate  `recognize evaluate`
rebuild   the shipped weights

`glyphs` and `rows` turn single digits into rows of features, for both kinds of training.
"""
