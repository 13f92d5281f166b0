"""Oriented DCT descriptors and linear maps on them, which the cascade and the confidence model both use."""
