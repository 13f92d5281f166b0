"""Pictures made from landmarks: overlays, aligned crops and masks."""
