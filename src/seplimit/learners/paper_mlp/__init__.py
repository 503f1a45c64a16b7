"""The multilayer perceptrons of the paper. Only `training` imports TensorFlow."""
