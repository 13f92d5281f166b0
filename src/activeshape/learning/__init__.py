"""Training: from a data set to the parts of a model. Nothing here is imported by a fit."""
