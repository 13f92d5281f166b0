"""From a data set to a model: `train`, and what all learners share."""
