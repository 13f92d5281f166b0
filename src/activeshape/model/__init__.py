"""A model and what it is made of: schemes, data sets, fits, and the way from an image to its objects."""
