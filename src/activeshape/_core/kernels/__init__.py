"""What compiled code is built from: Numba's settings, vectors, image pyramids and small linear maps."""
