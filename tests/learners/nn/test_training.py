"""The training loop, its batches, and the compilation cache."""

import os
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest
from helpers import make_shifted_gaussians
from hypothesis import given
from hypothesis import strategies as st

from seplimit import InputError, jsd_before
from seplimit.learners.base import TrainingSet
from seplimit.learners.nn import training
from seplimit.learners.nn.mlp import build_mlp

LIMIT_PROGRAM = """
import numpy as np, seplimit
y = np.arange(400) % 2
print(seplimit.jsd_before(np.random.default_rng(0).normal(y), y).floor)
"""


def build_job(seed, event_count=4000):
    x, y = make_shifted_gaussians(event_count, [1.0, 0.0], seed)
    training_set = TrainingSet.from_arrays(x.to_numpy(np.float32), y, None, None, 0)
    [job] = build_mlp(training_set, np.random.default_rng(seed))
    return job


@given(st.lists(st.floats(0, 1), min_size=1, max_size=50).filter(lambda w: sum(w) > 1e-6))
def test_epoch_draws_rows_in_proportion_to_weights(weights):
    row_count = len(weights)
    probabilities = np.array(weights) / sum(weights)
    rows = training._draw_rows(probabilities, row_count, np.random.default_rng(0))
    assert len(rows) == row_count
    assert np.abs(np.bincount(rows, minlength=row_count) - probabilities * row_count).max() < 1


def test_network_learns_exact_log_ratio():
    [network] = training.train_networks([build_job(0, 10_000)])
    x = np.column_stack([np.linspace(-1, 2, 31), np.zeros(31)])
    assert np.abs(network.predict_logits(x) - (x[:, 0] - 0.5)).max() < 0.3


def test_joint_training_matches_separate_training(monkeypatch):
    """The GPU's code path, run on the CPU, for few enough steps that rounding cannot grow."""

    def train(device):
        jobs = [build_job(seed) for seed in range(2)]
        jobs = [job._replace(schedule=job.schedule._replace(step_count=12)) for job in jobs]
        x = np.random.default_rng(0).normal(size=(50, 2))
        return [network.predict_logits(x) for network in training.train_networks(jobs, device)]

    expected = train("cpu")
    monkeypatch.setattr(training, "use_device", lambda _: nullcontext())
    assert np.abs(expected[0] - expected[1]).max() > 0.05
    np.testing.assert_allclose(train("gpu"), expected, atol=0.005)


def test_missing_gpu_is_named():
    try:
        training.use_device("gpu")
    except InputError:
        with pytest.raises(InputError, match=r"`device=gpu`.*`gpu` extra"):
            jsd_before(*make_shifted_gaussians(100, [1.0]), device="gpu")
    else:
        pytest.skip("this machine has a GPU")


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME applies to Linux")
def test_result_is_independent_of_cache_and_xla_threads(tmp_path):
    def run_limit(cache_directory, thread_count):
        environment = {"XDG_CACHE_HOME": str(cache_directory), "PJRT_NPROC": str(thread_count)}
        command = [sys.executable, "-W", "error", "-c", LIMIT_PROGRAM]
        return subprocess.check_output(command, env=os.environ | environment, text=True)

    expected = run_limit(tmp_path, 1)
    entries = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert entries
    for path in entries:
        path.write_bytes(b"truncated")
    assert run_limit(tmp_path, 4) == expected
    assert run_limit(entries[0] / "not_a_directory", 2) == expected
