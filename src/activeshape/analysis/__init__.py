"""What follows from landmarks: errors, measurements, reports and the papers' experiments."""
