"""The device that the paper's networks train on."""

import pytest

from seplimit import InputError


@pytest.mark.xdist_group("tensorflow")
def test_missing_gpu_is_reported(monkeypatch):
    from seplimit.learners.paper_mlp import training

    monkeypatch.setattr(training.tf.config, "list_physical_devices", lambda _: [])
    monkeypatch.setenv("XLA_FLAGS", "")
    with pytest.raises(InputError, match="finds no GPU"):
        training.configure_device("gpu")
