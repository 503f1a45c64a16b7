"""Speed against baselines: python benchmarks/speed.py [ksg threads training reading limit]."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import gzip
import tracemalloc
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import problems
from baseline import estimate_ksg_with_scipy
from common import (
    generate_uci_sets,
    print_header,
    print_row,
    run_sections,
    time_call,
    time_interleaved,
)
from sklearn.metrics import roc_auc_score

import seplimit
from seplimit.data.sample import Sample
from seplimit.learners.paper_mlp.settings import TrainingSettings
from seplimit.preprocessing.robust_scaling import RobustScaler
from seplimit.synthetic import GENERATORS


def draw_gaussians(event_count, variable_count):
    draw_problem = problems.make_shift_problem(variable_count, 1 / np.sqrt(variable_count))
    return draw_problem(event_count, np.random.default_rng(1))[:2]


def estimate_ksg(x, y, k=1, threads=1):
    return seplimit.jsd_before(x, y, method="ksg", k=k, threads=threads).value


def benchmark_ksg():
    cases = [
        (f"Gaussians {variable_count}", *draw_gaussians(event_count, variable_count))
        for variable_count in (1, 2, 5, 10)
        for event_count in (10**5, 10**6)
    ]
    for k in (1, 3):
        print_header(
            f"variables, k = {k}", "events", "SciPy (s)", "seplimit (s)", "ratio", "difference"
        )
        ratios = []
        for name, x, y in [*cases, *generate_uci_sets()]:
            estimate_ksg(x[:2000], y[:2000])  # loads or compiles the kernels
            (value, seconds), (scipy_value, scipy_seconds) = time_interleaved(
                partial(estimate_ksg, x, y, k), partial(estimate_ksg_with_scipy, x, y, k)
            )
            ratios.append(scipy_seconds / seconds)
            cells = f"{scipy_seconds:.2f}", f"{seconds:.3f}", f"{ratios[-1]:.1f}"
            print_row(name, f"{len(y):,}", *cells, f"{abs(value - scipy_value):.0e}")
        print_row("geometric mean", "", "", "", f"{np.exp(np.mean(np.log(ratios))):.1f}", "")


def benchmark_threads():
    x, y = draw_gaussians(10**6, 10)
    estimate_ksg(x[:2000], y[:2000])
    calls = (partial(estimate_ksg, x, y, threads=count) for count in (1, 2))
    (_, serial_seconds), (_, parallel_seconds) = time_interleaved(*calls, budget_seconds=35)
    ratio = serial_seconds / parallel_seconds
    print_header("KSG, 1,000,000 × 10", "one thread (s)", "two (s)", "ratio")
    print_row("", f"{serial_seconds:.2f}", f"{parallel_seconds:.2f}", f"{ratio:.2f}")


def benchmark_training(event_count=100_000, epoch_count=10, batch_size=100):
    """Train the paper's HIGGS network on the surrogate. Only the first round compiles."""
    from seplimit.learners.paper_mlp import training

    training.configure_device("cpu")
    import keras

    x, y = GENERATORS["higgs_stand_in"]().draw_events(11 * event_count, np.random.default_rng(0))
    *samples, test = (Sample.from_arrays(x[start::11, 21:], y[start::11]) for start in range(11))
    settings = TrainingSettings(epochs=epoch_count, patience=None, batch_size=batch_size)
    scaler = RobustScaler.fit(x[:, 21:])
    inputs = scaler.transform(samples[0].x).astype("float32")
    labels = samples[0].y.astype("float32")

    def train_with_seplimit():
        network = training.train_networks(samples, settings, 0)[0]
        return network.predict_logits, 0.9 * len(samples) * event_count  # a tenth is held out

    def make_keras_trainer(steps_per_execution):
        keras.utils.set_random_seed(0)
        layers = [keras.layers.Dense(size, "tanh") for size in settings.hidden]
        model = keras.Sequential([keras.Input((7,)), *layers, keras.layers.Dense(1, "sigmoid")])
        step_count = epoch_count * event_count // batch_size
        adam = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.01, step_count))
        model.compile(adam, "binary_crossentropy", steps_per_execution=steps_per_execution)
        adam.build(model.trainable_variables)
        variables = (*model.weights, *adam.variables)
        initial_values = [(variable, variable.numpy()) for variable in variables]

        def train_with_keras():
            for variable, value in initial_values:
                variable.assign(value)
            model.fit(inputs, labels, batch_size, epoch_count, verbose=0)
            return lambda x: np.ravel(model(scaler.transform(x))), event_count

        return train_with_keras

    print_header("training, batch 100", "million events a second", "AUC", "seplimit's ratio")
    names = ("seplimit, ten networks at once", "`model.fit`", "with `steps_per_execution=250`")
    trainers = train_with_seplimit, make_keras_trainer(1), make_keras_trainer(250)
    timings = time_interleaved(*trainers, budget_seconds=70)
    rates = [count * epoch_count / seconds for (_, count), seconds in timings]
    for name, ((predict, _), _), rate in zip(names, timings, rates, strict=True):
        auc = roc_auc_score(test.y, predict(test.x))
        print_row(name, f"{rate / 1e6:.2f}", f"{auc:.4f}", f"{rates[0] / rate:.1f}")


def benchmark_reading(event_count=500_000):
    x, y = GENERATORS["higgs_stand_in"]().draw_events(event_count, np.random.default_rng(0))
    with TemporaryDirectory() as directory:
        path = Path(directory, "HIGGS.csv.gz")
        with gzip.open(path, "wb", compresslevel=4) as stream:
            np.savetxt(stream, np.column_stack([y, x]), delimiter=",")
        (_, seconds), (_, pandas_seconds) = time_interleaved(
            partial(seplimit.read_events, path, label=0), partial(pd.read_csv, path, header=None)
        )
    title = f"gzip in the UCI layout, {event_count:,} × 29"
    print_header(title, "pandas (s)", "seplimit (s)", "ratio")
    print_row("", f"{pandas_seconds:.2f}", f"{seconds:.2f}", f"{pandas_seconds / seconds:.1f}")


def benchmark_limit():
    print_header("the limit, 10 variables", "seconds", "peak memory (MB)", "SciPy KSG (s)")
    seplimit.jsd_before(*draw_gaussians(500, 10))
    for event_count in (2_000, 10_000, 100_000, 1_000_000):
        x, y = draw_gaussians(event_count, 10)
        seconds = time_call(seplimit.jsd_before, x, y, threads=1)[1]
        peak_memory = baseline = ""
        if event_count in (10_000, 100_000):
            tracemalloc.start()
            seplimit.jsd_before(x, y, threads=1)
            peak_memory = f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}"
            tracemalloc.stop()
        if event_count == 100_000:
            baseline = f"{time_call(estimate_ksg_with_scipy, x, y)[1]:.1f}"
        print_row(f"{event_count:,} events", f"{seconds:.1f}", peak_memory, baseline)


SECTIONS = {
    "ksg": benchmark_ksg,
    "threads": benchmark_threads,
    "training": benchmark_training,
    "reading": benchmark_reading,
    "limit": benchmark_limit,
}

if __name__ == "__main__":
    run_sections(SECTIONS)
