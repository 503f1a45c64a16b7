"""Transforms of features and weights that precede training."""
