"""Locating in many images and videos: inputs -> a job, on threads or a cluster -> an output that can be resumed."""
