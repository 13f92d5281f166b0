"""The label audit: which annotations are impossible, which are likely slips, and whether they fit their images."""
