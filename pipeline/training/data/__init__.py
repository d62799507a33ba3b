"""Load labelled data from files, distort it, and split it into training and held-out parts."""
