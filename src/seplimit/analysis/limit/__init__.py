"""The limit of separability of a set of variables."""
