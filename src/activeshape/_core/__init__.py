"""Plumbing: errors, checks, files, threads and the model file."""
