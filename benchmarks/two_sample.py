"""Calibration and power of `compare_samples`: python benchmarks/two_sample.py [SECTION ...].

`calibration` draws equal samples. `power` draws twelve kinds of difference, and compares with
per-variable KS tests with Bonferroni's correction, an MMD test and a LightGBM two-sample test.
Both leave out the classifier's test, which takes far longer than the others, unless --classifier
is given. It keeps its share of the significance level, so it could only lower the p-value.
`classifier` checks that test by itself on equal samples. All events are synthetic.
"""

import numpy as np
from common import make_parser, print_header, print_row, run_sections
from scipy import stats
from threadpoolctl import threadpool_limits

import seplimit
from seplimit.analysis.difference.evidence import Evidence
from seplimit.analysis.difference.learner_tests import compute_learner_log_p_value
from seplimit.data.sample import Sample
from seplimit.estimators.ensemble.cross_fitting import CrossFitter
from seplimit.estimators.ensemble.extrapolation import estimate_limit
from seplimit.estimators.ensemble.prepared_sample import PreparedSample
from seplimit.stats.box_axes import build_axes
from seplimit.stats.contrast import Contrast

NULL_SIZE = 500  # events in each sample
NULL_VARIABLE_COUNT = 5
POWER_SIZE = 1000
POWER_VARIABLE_COUNT = 8
MMD_PERMUTATION_COUNT = 199


def draw_latent(rng, count):
    return rng.standard_normal((count, NULL_VARIABLE_COUNT))


def convert_latent(latent):
    """Make a skewed, a correlated, a bounded, a discrete and a partly missing variable."""
    a, b, c, d, e = latent.T
    columns = [np.exp(a), 0.8 * a + 0.6 * b, np.tanh(c), np.round(d), np.where(e > 1.3, np.nan, e)]
    return np.column_stack(columns)


def join_samples(first, second, second_weights=None, groups=None):
    y = np.arange(len(first) + len(second)) < len(first)
    weights = None if second_weights is None else np.append(np.ones(len(first)), second_weights)
    return convert_latent(np.vstack([first, second])), y, weights, groups


def draw_plain(rng):
    return join_samples(draw_latent(rng, NULL_SIZE), draw_latent(rng, NULL_SIZE))


def draw_unbalanced(rng):
    return join_samples(draw_latent(rng, 60), draw_latent(rng, 2000))


def draw_weighted(rng):
    """Weights of both samples are log-normal, and 15% of the second's are negative."""
    x, y, *_ = draw_plain(rng)
    signs = np.where(~y & (rng.random(len(y)) < 0.15), -1, 1)
    return x, y, signs * rng.lognormal(0, 0.7, len(y)), None


def draw_reweighted(rng):
    """A closure test: the second sample is shifted by 1σ, and reweighted exactly."""
    second = draw_latent(rng, NULL_SIZE)
    second[:, 0] += 1
    return join_samples(draw_latent(rng, NULL_SIZE), second, np.exp(-second[:, 0]))


def draw_grouped(rng):
    """Groups have 1 to 5 rows, with a correlation of 0.8."""
    group_count = 2 * NULL_SIZE // 3
    groups = np.repeat(np.arange(group_count), rng.integers(1, 6, group_count))
    latent = 0.8**0.5 * draw_latent(rng, group_count)[groups]
    latent += 0.2**0.5 * draw_latent(rng, len(groups))
    return join_samples(*np.split(latent, [np.sum(groups < group_count // 2)]), groups=groups)


def draw_paired(rng):
    """Each event occurs in both samples, with independent smearing."""
    truth = draw_latent(rng, NULL_SIZE)
    first, second = (truth + 0.3 * draw_latent(rng, NULL_SIZE) for _ in range(2))
    return join_samples(first, second, groups=np.tile(np.arange(NULL_SIZE), 2))


NULL_CASES = {
    "plain": draw_plain,
    "weighted, 15% negative": draw_weighted,
    "grouped": draw_grouped,
    "closure after reweighting": draw_reweighted,
    "60 against 2,000 events": draw_unbalanced,
    "paired": draw_paired,
}


def replace_first(x, values):
    return np.column_stack([values, x[:, 1:]])


def contaminate(x, rng, fraction, mean, width):
    values = np.where(rng.random(len(x)) < fraction, rng.normal(mean, width, len(x)), x[:, 0])
    return replace_first(x, values)


def modulate(x, rng, modulation):
    """Multiply the density by 1 + modulation."""
    return x[2 * rng.random(len(x)) < 1 + modulation]


def mix_variables(x):
    """Make log-normal variables with correlations of 0.5."""
    mixing = np.linalg.cholesky((np.eye(x.shape[1]) + 1) / 2)
    return np.exp(0.6 * x @ mixing.T)


# Each turns standard normal events into those of the first sample.
DIFFERENCES = {
    "mean of one variable, by 0.17σ": lambda x, rng: replace_first(x, x[:, 0] + 0.17),
    "means of all, by ±0.052σ": lambda x, rng: x + np.resize([0.052, -0.052], x.shape[1]),
    "width of one, by 14%": lambda x, rng: replace_first(x, 1.14 * x[:, 0]),
    "widths of all, by 4%": lambda x, rng: 1.04 * x,
    "scale of one, by 8%, among correlated log-normals": lambda x, rng: x,  # in `draw_difference`
    "step of ±16% at the median": lambda x, rng: modulate(x, rng, 0.16 * np.sign(x[:, 0])),
    "2.5% in a far tail": lambda x, rng: contaminate(x, rng, 0.025, 3.5, 0.5),
    "5% in a narrow peak": lambda x, rng: contaminate(x, rng, 0.05, 0.5, 0.03),
    "correlation of 0.2": lambda x, rng: replace_first(x, 0.96**0.5 * x[:, 0] + 0.2 * x[:, 1]),
    "hole of 4% in two variables": lambda x, rng: x[((x[:, :2] < 0.1) | (x[:, :2] > 0.65)).any(1)],
    "parity of three, by ±35%": lambda x, rng: modulate(x, rng, 0.35 * np.sign(x[:, :3].prod(1))),
    "oblique wave of ±50%": lambda x, rng: modulate(x, rng, 0.5 * np.sin(2 * x[:, :2].sum(1))),
}


def draw_difference(name, rng):
    first, second = rng.standard_normal((2, 3 * POWER_SIZE, POWER_VARIABLE_COUNT))
    x = np.vstack([DIFFERENCES[name](first, rng)[:POWER_SIZE], second[:POWER_SIZE]])
    y = np.arange(len(x)) < POWER_SIZE
    if "log-normals" in name:
        x = mix_variables(x)
        x[y, 0] *= 1.08
    return x, y


def run_seplimit(x, y, weights=None, groups=None, *, seed, has_classifier=False):
    if has_classifier:
        options = {"weights": weights, "groups": groups, "threads": 1, "seed": seed}
        return seplimit.compare_samples(x, y, **options).p_value
    sample = Sample.from_arrays(x, y, weights, groups).group_duplicates()
    axes = build_axes(sample, range(x.shape[1]))
    contrast = Contrast.from_arrays(sample.y, sample.weights, sample.groups, axes)
    return np.exp(Evidence.collect(contrast, axes, seed).log_p_value)


def run_ks(x, y, rng):
    return x.shape[1] * stats.ks_2samp(x[y], x[~y], method="asymp").pvalue.min()


def run_mmd(x, y, rng):
    """Permute the labels, with a Gaussian kernel whose width is the median distance."""
    x = ((x - x.mean(axis=0)) / x.std(axis=0)).astype(np.float32)
    norms = (x**2).sum(axis=1)
    squared_distances = norms + norms[:, None] - 2 * x @ x.T
    kernel = np.exp(-squared_distances / (2 * np.median(squared_distances[::7, 1::7])))
    signs = np.tile(np.where(y, 1, -1).astype(np.float32), (MMD_PERMUTATION_COUNT + 1, 1))
    signs[1:] = rng.permuted(signs[1:], axis=1)
    statistics = np.sum((signs @ kernel) * signs, axis=1)
    return np.mean(statistics >= statistics[0])


def run_lightgbm(x, y, rng):
    """Train on half of the events, and test the AUC on the other half."""
    import lightgbm

    is_training = np.arange(len(y)) % 2 == 0
    options = {"objective": "binary", "num_leaves": 15, "learning_rate": 0.05, "max_bin": 63}
    training = lightgbm.Dataset(x[is_training], y[is_training])
    model = lightgbm.train(options | {"num_threads": 1, "verbose": -1}, training, 100)
    scores, labels = model.predict(x[~is_training], num_threads=1), y[~is_training]
    return stats.mannwhitneyu(scores[labels], scores[~labels], alternative="greater").pvalue


def measure_calibration(arguments):
    levels = (0.5, 0.05, 0.01)
    print_header("equal samples", "draws", *(f"p < {level}" for level in levels), "smallest p")
    for index, (name, draw) in enumerate(NULL_CASES.items()):
        p_values = np.array([
            run_seplimit(
                *draw(np.random.default_rng([1, index, seed])),
                seed=seed,
                has_classifier=arguments.classifier,
            )
            for seed in range(arguments.draws or 400)
        ])  # fmt: skip
        rates = (f"{np.mean(p_values < level):.1%}" for level in levels)
        print_row(name, len(p_values), *rates, f"{p_values.min():.1g}")


def measure_classifier(arguments):
    print_header("equal samples", "draws", "mean of z", "RMS of z", "largest z", "its p-value")
    for index, (name, draw) in enumerate(list(NULL_CASES.items())[:4]):
        results = []
        for seed in range(arguments.draws or 20):
            sample = Sample.from_arrays(*draw(np.random.default_rng([2, index, seed])))
            prepared = PreparedSample(sample := sample.group_duplicates(), seed)
            logits = estimate_limit(CrossFitter(prepared, 1), doubling_count=1).out_of_fold.logits
            axes = build_axes(sample, prepared.features.usable_columns)
            contrast = Contrast.from_arrays(sample.y, sample.weights, sample.groups, axes)
            z_score = contrast.compare_means(np.tanh(logits / 2)[:, None])[0][0]
            results.append((z_score, np.exp(compute_learner_log_p_value(contrast, logits))))
        z_scores, p_values = np.transpose(results)
        moments = z_scores.mean(), np.sqrt(np.mean(z_scores**2)), z_scores.max(), p_values.min()
        print_row(name, len(results), *(f"{value:.2f}" for value in moments))


def measure_power(arguments):
    peers = {"KS": run_ks, "MMD": run_mmd, "LightGBM": run_lightgbm}
    print_header("difference", "seplimit", *peers)
    powers = []
    for index, name in enumerate(DIFFERENCES):
        p_values = []
        for seed in range(arguments.draws or 100):
            x, y = draw_difference(name, rng := np.random.default_rng([3, index, seed]))
            p_value = run_seplimit(x, y, seed=seed, has_classifier=arguments.classifier)
            p_values.append([p_value, *(run_peer(x, y, rng) for run_peer in peers.values())])
        powers.append(np.mean(np.less_equal(p_values, 0.05), axis=0))
        print_row(name, *(f"{power:.0%}" for power in powers[-1]))
    print_row("mean", *(f"{power:.0%}" for power in np.mean(powers, axis=0)))


if __name__ == "__main__":
    parser = make_parser(__doc__)
    parser.add_argument("--draws", type=int, help="for each row; 400, 100 and 20 by default")
    parser.add_argument("--classifier", action="store_true", help="include the classifier's test")
    sections = {
        "calibration": measure_calibration,
        "power": measure_power,
        "classifier": measure_classifier,
    }
    with threadpool_limits(1):
        run_sections(sections, parser)
