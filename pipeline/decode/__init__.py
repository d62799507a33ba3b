"""The decode stage: from scored candidates to numbers.

`lattice.LatticeDecoder` is the default. Its steps, in order:

    segments, spacing               all lines become one lattice, which spaces divide into tokens
    beam, grammar, pattern          a beam search lists each token's likely readings
    proposals                       the numbers of the best reading, with their alternatives
    confidence, context_features    a small MLP judges each: right, wrong or no number
    review_marks                    what is written near a number and may change its value
    thousands, exponents            numbers that are written in several parts
    reading_order                   rows from top to bottom

`settings` holds its thresholds. `single` is the decoder for an image of one digit.
"""
