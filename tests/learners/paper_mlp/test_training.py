import numpy as np
import pytest
from helpers import make_shifted_gaussians
from scipy import stats
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from seplimit.data.sample import Sample
from seplimit.learners.paper_mlp import training
from seplimit.learners.paper_mlp.model import PaperMLP
from seplimit.learners.paper_mlp.settings import TrainingSettings
from seplimit.learners.paper_mlp.training import tf, train_networks

pytestmark = pytest.mark.xdist_group("tensorflow")


@pytest.mark.parametrize("loss", ["cross_entropy", "squared"])
def test_loss_and_bias_gradient_match_formula(loss):
    """The logits include 0, where the absolute value in the softplus has a kink."""
    logits = np.float32([-200, -3, -1e-9, 0, 0.5, 200])
    parameters = tf.constant(np.column_stack([np.zeros_like(logits), logits]))  # matrix and bias
    batch = np.tile(np.float32([[1], [0], [2]]), (len(logits), 1, 1))  # input, label and weight
    with tf.GradientTape() as tape:
        tape.watch(parameters)
        losses = training._compute_losses(parameters, batch, (1, 1), loss)
    p = expit(logits)
    expected = (p**2, 2 * p**2 * (1 - p)) if loss == "squared" else (np.logaddexp(0, logits), p)
    actual = np.ravel(losses), tape.gradient(losses, parameters)[:, 1]
    np.testing.assert_allclose(actual, 2 * np.array(expected), atol=1e-6)


def test_tanh_and_its_gradient_match_numpy():
    z = tf.constant(np.float32([-1e15, *np.linspace(-8, 8, 1601), 1e15]))
    with tf.GradientTape() as tape:
        tape.watch(z)
        activations = training._apply_tanh(z)
    np.testing.assert_allclose(activations, np.tanh(z.numpy()), atol=1e-4)
    np.testing.assert_allclose(
        tape.gradient(activations, z), 1 - np.tanh(z.numpy()) ** 2, atol=2e-4
    )


def test_jointly_trained_networks_fit_their_samples_reproducibly():
    all_shifts = ([2, 0], [0, -1])
    samples = [
        Sample.from_arrays(*make_shifted_gaussians(event_count, shifts))
        for event_count, shifts in zip((2000, 2300), all_shifts, strict=True)
    ]
    networks, retrained_networks = (
        train_networks(samples, TrainingSettings(), 0) for _ in range(2)
    )
    for network, retrained, shifts in zip(networks, retrained_networks, all_shifts, strict=True):
        x, y = make_shifted_gaussians(20_000, shifts, seed=1)
        logits = network.predict_logits(x.to_numpy())
        assert roc_auc_score(y, logits) > stats.norm.cdf(np.linalg.norm(shifts) / 2**0.5) - 0.01
        assert len(network.learning_curve) < 100  # early stopping
        restored = PaperMLP.from_arrays(retrained.to_arrays())
        np.testing.assert_array_equal(logits, restored.predict_logits(x.to_numpy()))


def test_duplicates_do_not_change_network():
    x, y = make_shifted_gaussians(360, [1, 0], signal_fraction=1 / 6)
    all_logits = []
    for repeat_count in (1, 16):
        indices = np.repeat(np.arange(360), np.where(y, repeat_count, 1))
        sample = Sample.from_arrays(x.iloc[indices], y[indices], groups=indices)
        [network] = train_networks([sample], TrainingSettings(), 0)
        all_logits.append(network.predict_logits(x.to_numpy()))
    np.testing.assert_allclose(*all_logits, atol=1e-5)


def test_squared_loss_learns_posterior():
    """Use the network of the lecture's figure."""
    x, y = make_shifted_gaussians(100_000, [2], signal_fraction=0.1)
    settings = TrainingSettings((20, 12), epochs=40, patience=None, loss="squared", balance=False)
    [network] = train_networks([Sample.from_arrays(x, y)], settings, 0)
    grid = np.linspace(-1, 3, 20)
    expected = expit(2 * grid - 2 + np.log(1 / 9))
    np.testing.assert_allclose(expit(network.predict_logits(grid[:, None])), expected, atol=0.04)
    assert len(network.learning_curve) == 40
