"""The limit against a tuned LightGBM and AutoGluon on UCI HIGGS, on one core.

    python benchmarks/search.py [lightgbm autogluon limit] [--environment DIRECTORY] [--networks]

It needs the `benchmarks` extra, uv and SEPLIMIT_UCI. The LightGBM search has 30 Optuna trials. It
and AutoGluon train on 60% of the events, validate on another 15%, and are scored on the remaining
25%. The limit's folds also hold out 25%. AutoGluon needs older libraries than seplimit, so it is
installed in an environment of its own.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import shutil
import subprocess
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import lightgbm
import numpy as np
import optuna
from common import CHECKOUT, find_uci_file, make_parser, print_header, print_row, read_uci_events
from sklearn.utils.class_weight import compute_sample_weight

import seplimit

TRIAL_COUNT = 30
warnings.filterwarnings("ignore", "Overriding the parameters")  # LightGBM's, on reused datasets


def split_rows(event_count):
    order = np.random.default_rng(0).permutation(event_count)
    return np.split(order, [int(0.6 * event_count), int(0.75 * event_count)])


def compute_information(probabilities, y):
    """Return the information, in bits, of probabilities that assume equally likely classes."""
    log_likelihoods = np.log2(np.where(y, probabilities, 1 - probabilities))
    return 1 + np.average(log_likelihoods, weights=compute_sample_weight("balanced", y))


def measure_tuned_lightgbm(x, y, arguments):
    start = time.process_time()
    train, validation, test = split_rows(len(y))
    weights = compute_sample_weight("balanced", y)
    dataset_settings = {"feature_pre_filter": False, "verbosity": -1}
    training_set = lightgbm.Dataset(
        x[train], y[train], weight=weights[train], params=dataset_settings
    )
    validation_set = training_set.create_valid(
        x[validation], y[validation], weight=weights[validation]
    )
    models = []

    def compute_loss(trial):
        settings = {
            "learning_rate": trial.suggest_float("learning_rate", 0.02, 0.3, log=True),
            "num_leaves": trial.suggest_int("num_leaves", 8, 256, log=True),
            "min_data_in_leaf": trial.suggest_int("min_data_in_leaf", 5, 200, log=True),
            "feature_fraction": trial.suggest_float("feature_fraction", 0.5, 1),
            "lambda_l2": trial.suggest_float("lambda_l2", 1e-3, 100, log=True),
        }
        fixed_settings = {"objective": "binary", "num_threads": 1, "verbosity": -1, "seed": 0}
        early_stopping = lightgbm.early_stopping(30, verbose=False)
        model = lightgbm.train(
            settings | fixed_settings,
            training_set,
            1000,
            validation_set,
            callbacks=[early_stopping],
        )
        models.append(model)
        return model.best_score["valid_0"]["binary_logloss"]

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0))
    study.optimize(compute_loss, TRIAL_COUNT)
    probabilities = models[study.best_trial.number].predict(x[test])
    information = compute_information(probabilities, y[test])
    return f"LightGBM, {TRIAL_COUNT} trials", information, time.process_time() - start


def install_autogluon(directory, has_networks):
    """Create the environment if it does not exist, and return its interpreter."""
    uv = shutil.which("uv", path=Path(sys.executable).parent) or "uv"
    python = directory / "bin/python"
    if not python.exists():
        subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, directory], check=True)
    extras = "lightgbm,catboost,xgboost" + (",realmlp" if has_networks else "")
    requirement = f"autogluon.tabular[{extras}]>=1.6"
    subprocess.run([uv, "pip", "install", "--quiet", "--python", python, requirement], check=True)
    return python


def measure_autogluon(x, y, arguments):
    python = install_autogluon(arguments.environment, arguments.networks)
    train, validation, test = split_rows(len(y))
    with TemporaryDirectory() as directory:
        np.savez(
            Path(directory, "input.npz"), x=x, y=y, train=train, validation=validation, test=test,
            time_limit=arguments.time_limit, has_networks=arguments.networks,
        )  # fmt: skip
        script = CHECKOUT / "benchmarks/autogluon_fit.py"
        subprocess.run([python, "-I", script, directory], check=True)
        output = dict(np.load(Path(directory, "output.npz")))
    title = f"AutoGluon {output['version']} ({', '.join(output['models'])})"
    return title, compute_information(output["probabilities"], y[test]), output["seconds"]


def measure_limit_floor(x, y, arguments):
    start = time.process_time()
    floor = seplimit.jsd_before(x, y, threads=1).floor
    return "seplimit", floor, time.process_time() - start


METHODS = {
    "lightgbm": measure_tuned_lightgbm,
    "autogluon": measure_autogluon,
    "limit": measure_limit_floor,
}

if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("names", nargs="*", choices=METHODS)
    parser.add_argument("--events", type=int, help="use only this many events")
    parser.add_argument(
        "--environment", type=Path, default=CHECKOUT / "resources/autogluon", metavar="DIRECTORY"
    )
    parser.add_argument("--time-limit", type=int, default=600, help="AutoGluon's, in seconds")
    parser.add_argument(
        "--networks", action="store_true",
        help="add AutoGluon's networks; on Linux, PyTorch installs several GB of CUDA libraries",
    )  # fmt: skip
    arguments = parser.parse_args()
    if path := find_uci_file("HIGGS.csv.gz"):
        x, y = (values[: arguments.events] for values in read_uci_events(path))
        print_header("UCI HIGGS 28", "reached on held-out events (bit)", "CPU seconds")
        for name in arguments.names or METHODS:
            title, information, seconds = METHODS[name](x, y, arguments)
            print_row(title, f"{information:.3f}", f"{seconds:.0f}")
