"""Size and shape as numbers for statistics."""
