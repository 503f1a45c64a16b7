"""The default estimator: stacking of base learners on out-of-fold predictions."""
