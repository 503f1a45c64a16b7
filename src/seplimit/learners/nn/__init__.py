"""Small neural networks in NumPy."""
