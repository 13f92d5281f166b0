"""Finding objects without a box: a HOG detector proposes poses, and the model's own fit confirms them."""
