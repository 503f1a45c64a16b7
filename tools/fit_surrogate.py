"""Fit the synthetic surrogate to a copy of the UCI events.

python tools/fit_surrogate.py higgs HIGGS.csv.gz
python tools/fit_surrogate.py susy SUSY.csv.gz
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata
from sklearn.mixture import GaussianMixture

from seplimit.data.levels import MAX_DISCRETE_LEVEL_COUNT
from seplimit.data.sample import Sample
from seplimit.io.reader import read_events
from seplimit.learners.paper_mlp.settings import TrainingSettings
from seplimit.learners.paper_mlp.training import train_networks
from seplimit.synthetic.surrogate import PARAMETER_DIRECTORY, QUANTILE_KNOTS, SurrogateGenerator

POSTERIOR_STUDY = {"higgs": "higgs_high", "susy": "susy_low"}
COMPONENT_COUNT = 12
EVENT_COUNT = 100_000
CREDIT = (
    "Synthetic. Fitted to the UCI simulation by Baldi, Sadowski and Whiteson, "
    "Nature Communications 5, 4308 (2014), CC BY 4.0."
)


def round_to_four_digits(values: Any) -> Any:
    return np.vectorize(lambda value: float(f"{value:.4g}"), otypes=[float])(values).tolist()


def write_parameters(name: str, parameters: dict[str, Any]) -> None:
    text = json.dumps(parameters, separators=(",", ":"))
    (PARAMETER_DIRECTORY / f"{name}.json").write_text(text + "\n")


def main(name: str, path: str) -> None:
    config = yaml.safe_load((Path(__file__).parents[1] / "config/config.yaml").read_text())
    columns = config["datasets"][name]["columns"][1:]
    inputs = config["studies"][POSTERIOR_STUDY[name]]["variables"]
    events = read_events(path, label=0, events=EVENT_COUNT)
    x = events.x.to_numpy()

    shuffled = np.random.default_rng(0).permutation(x)  # so that ties get random ranks
    normal_scores = ndtri((rankdata(shuffled, "ordinal", axis=0) - 0.5) / len(x))
    mixture = GaussianMixture(COMPONENT_COUNT, random_state=0, reg_covar=1e-3).fit(normal_scores)
    sample = Sample.from_arrays(x[:, [columns.index(column) for column in inputs]], events.y)
    [network] = train_networks([sample], TrainingSettings(hidden=(16, 12), balance=False), 0)
    parameters = {
        "credit": CREDIT,
        "columns": columns,
        "inputs": inputs,
        "discrete": [
            column
            for column, values in zip(columns, x.T, strict=True)
            if len(set(values)) <= MAX_DISCRETE_LEVEL_COUNT
        ],
        "quantiles": round_to_four_digits(
            np.quantile(x, ndtr(QUANTILE_KNOTS), axis=0, method="nearest").T
        ),
        "shares": round_to_four_digits(mixture.weights_),
        "means": round_to_four_digits(mixture.means_),
        "roots": np.linalg.cholesky(mixture.covariances_).round(3).tolist(),
        "posterior": {
            key: round_to_four_digits(value) for key, value in network.to_arrays().items()
        },
    }
    write_parameters(name, parameters)
    write_parameters(name, parameters | {"jsd": SurrogateGenerator(name).integrate_jsd()})


if __name__ == "__main__":
    main(*sys.argv[1:])
