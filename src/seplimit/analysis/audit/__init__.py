"""The audit, which compares classifiers' scores with the limit of their variables."""
