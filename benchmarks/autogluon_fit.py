"""Fit AutoGluon on one core: python autogluon_fit.py DIRECTORY.

search.py runs this script in AutoGluon's environment, which has no seplimit. It reads input.npz
from the directory, and writes output.npz there.
"""

import os
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor
from scipy.special import expit, logit

TREE_MODELS = {"GBM": [{}, {"extra_trees": True}], "CAT": {}, "XGB": {}}
NETWORK_MODELS = {"NN_TORCH": {}, "REALMLP": {}}


def get_cpu_seconds():
    return sum(os.times()[:4])  # user and system time, of this process and of its children


def main(directory):
    inputs = np.load(directory / "input.npz")
    table = pd.DataFrame(inputs["x"]).add_prefix("x").assign(label=inputs["y"].astype(int))
    train, validation, test = (table.iloc[inputs[name]] for name in ("train", "validation", "test"))
    start = get_cpu_seconds()
    predictor = TabularPredictor(
        "label", eval_metric="log_loss", path=str(directory / "models"), verbosity=0
    ).fit(
        train,
        validation,
        time_limit=int(inputs["time_limit"]),
        hyperparameters=TREE_MODELS | (NETWORK_MODELS if inputs["has_networks"] else {}),
        num_cpus=1,
        num_gpus=0,
    )
    probabilities = predictor.predict_proba(test.drop(columns="label"))[1].to_numpy(float)
    np.savez(
        directory / "output.npz",
        # Remove the training set's prior, since the JSD is defined for equally likely classes.
        probabilities=expit(logit(probabilities) - logit(train["label"].mean())),
        seconds=get_cpu_seconds() - start,
        models=predictor.model_names(),
        version=version("autogluon.tabular"),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
