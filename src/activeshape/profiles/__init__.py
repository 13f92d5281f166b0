"""Profiles: what the image looks like around a point."""
