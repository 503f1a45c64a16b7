import numpy as np

from seplimit.learners.paper_mlp.model import PaperMLP
from seplimit.preprocessing.robust_scaling import RobustScaler


def test_jacobian_matches_finite_differences():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20, 3))
    shapes = [(4, 3), (2, 4), (1, 2)]
    layers = [(rng.normal(size=shape), rng.normal(size=(shape[0], 1))) for shape in shapes]
    network = PaperMLP(RobustScaler.fit(x), layers, np.empty((0, 2)))
    logits = network.predict_logits(x)
    step = 1e-7
    expected = []
    for array in (array for layer in reversed(layers) for array in layer):
        for index in np.ndindex(array.shape):
            array[index] += step
            expected.append((network.predict_logits(x) - logits) / step)
            array[index] -= step
    np.testing.assert_allclose(network.compute_jacobian(x), expected, atol=1e-5)
