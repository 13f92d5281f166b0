"""What people read: the figures of an evaluation, and pages that show models and their errors."""
