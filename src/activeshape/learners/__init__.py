"""The methods that learn to place points, and the detector and confidence model that they share."""
