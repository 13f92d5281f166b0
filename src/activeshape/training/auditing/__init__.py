"""The label audit: which labels are impossible, which are doubtful, and whether they fit their images."""
