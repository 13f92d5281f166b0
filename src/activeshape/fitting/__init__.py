"""What every method's fit has in common: the scene, stages, finders, judges, starts, restarts and pins."""
