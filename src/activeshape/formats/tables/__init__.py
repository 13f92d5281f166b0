"""Delimited text: cells, what the columns mean, and rows read in bulk."""
