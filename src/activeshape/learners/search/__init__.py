"""The papers' search loop, and their six recipes for it."""
