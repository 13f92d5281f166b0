"""What the methods `network` and `pretrained` share: votes for the landmarks, the shape prior, and blend weights."""
