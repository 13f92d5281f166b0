"""The method `pretrained`: small heads, learned on the frozen features of a vision transformer."""
