"""What every learner trains with: examples, folds, augmentation and Adam."""
