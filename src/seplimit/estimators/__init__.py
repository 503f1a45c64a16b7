"""Estimators of the Jensen-Shannon divergence (JSD) between two classes."""
