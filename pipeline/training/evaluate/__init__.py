"""`recognize evaluate`: measure a model's errors on labelled data, and report them."""
