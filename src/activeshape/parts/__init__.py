"""The parts of a model that serve every method: starts and restarts, the judge, pins and the training record."""
