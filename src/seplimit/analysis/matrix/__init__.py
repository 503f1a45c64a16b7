"""The limit of every pair among several classes."""
