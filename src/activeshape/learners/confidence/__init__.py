"""The confidence model, which says how far to trust a fit of any method."""
