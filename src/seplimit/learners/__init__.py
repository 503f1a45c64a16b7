"""Base learners: functions that fit a training set and return a model."""
