"""Following objects through the frames of a video."""
