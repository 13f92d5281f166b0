"""Training: from a data set to examples, and from those to the parts of a model."""
