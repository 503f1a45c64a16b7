"""Synthetic problems whose JSD is known.

A problem is a function of `event_count` and `rng` that returns the variables, the labels and the
exact log-likelihood ratio. The true JSD is the mean information of that ratio, integrated over a
million events (to 0.0005 bit).
"""

from functools import cache, partial

import numpy as np
import structured
from collisions import compute_peak, draw_objects, tabulate_like_uci, tabulate_objects
from scipy import stats
from scipy.optimize import brentq
from scipy.special import entr, expit, logit, logsumexp


def make_density_problem(signal, background, transform=lambda x, rng: x):
    """Draw each class from a distribution. `transform` must lose no information."""

    def draw_problem(event_count, rng):
        y = rng.random(event_count) < 0.5
        class_values = [
            distribution.rvs(event_count, random_state=rng).reshape(event_count, -1)
            for distribution in (signal, background)
        ]
        x = np.where(y[:, None], *class_values)
        log_ratio = _compute_log_density(signal, x) - _compute_log_density(background, x)
        return transform(x, rng), y, log_ratio

    return draw_problem


def _compute_log_density(distribution, x):
    log_density = distribution.logpmf if hasattr(distribution, "logpmf") else distribution.logpdf
    return log_density(x).reshape(len(x), -1).sum(axis=1)


def make_posterior_problem(base, dimension_count, compute_posterior):
    """Draw events from `base`, and label them with a probability whose mean is one half."""

    def draw_problem(event_count, rng):
        x = base.rvs((event_count, dimension_count), random_state=rng)
        probabilities = compute_posterior(x)
        y = rng.random(event_count) < probabilities
        return x, y, logit(np.clip(probabilities, 1e-15, 1 - 1e-15))

    return draw_problem


class GaussianMixture:
    def __init__(self, component_count, dimension_count, spread, seed):
        rng = np.random.default_rng(seed)
        factors = rng.normal(size=(component_count, dimension_count, dimension_count))
        factors *= (0.5 / dimension_count) ** 0.5
        self.components = [
            make_normal(
                rng.normal(0, spread, dimension_count),
                factor @ factor.T + 0.3 * np.eye(dimension_count),
            )
            for factor in factors
        ]

    def rvs(self, event_count, random_state):
        size = event_count // len(self.components) + 1
        events = [component.rvs(size, random_state=random_state) for component in self.components]
        return random_state.permutation(np.vstack(events))[:event_count]

    def logpdf(self, x):
        log_densities = [component.logpdf(x) for component in self.components]
        return logsumexp(log_densities, axis=0) - np.log(len(self.components))


def make_normal(mean, covariance=1.0):
    return stats.multivariate_normal(mean, covariance)


def make_shift_problem(dimension_count, shift, **options):
    return make_density_problem(
        make_normal(np.full(dimension_count, shift)),
        make_normal(np.zeros(dimension_count)),
        **options,
    )


def make_correlated_normal(dimension_count, rho):
    return make_normal(np.zeros(dimension_count), rho + (1 - rho) * np.eye(dimension_count))


def make_rotation(dimension_count):
    return stats.ortho_group.rvs(dimension_count, random_state=dimension_count)


def compute_parity(x, purity=0.9):
    return np.where(np.prod(np.sign(x), axis=1) > 0, purity, 1 - purity)


def make_noise_transform(column_count):
    return lambda x, rng: np.hstack([x, rng.normal(size=(len(x), column_count))])


def append_derived_columns(x, rng):
    return np.column_stack([x, x[:, 0] + x[:, 1], np.exp(x[:, 1] + x[:, 2]), x[:, 0] * x[:, 2]])


def draw_tags_and_sentinels(event_count, rng):
    """Draw a shift, a three-valued tag, and a column that is more often undefined in background."""
    x, y, log_ratio = make_shift_problem(2, 0.7)(event_count, rng)
    tag = rng.binomial(2, np.where(y, 0.55, 0.35))
    log_ratio += stats.binom.logpmf(tag, 2, 0.55) - stats.binom.logpmf(tag, 2, 0.35)
    is_undefined = rng.random(event_count) < np.where(y, 0.2, 0.5)
    mass = rng.normal(0, np.where(y, 0.5, 1.0))
    defined_ratio = np.log(0.8 / 0.5) + stats.norm.logpdf(mass, 0, 0.5) - stats.norm.logpdf(mass)
    log_ratio += np.where(is_undefined, np.log(0.2 / 0.5), defined_ratio)
    return np.column_stack([x, tag, np.where(is_undefined, -999, mass)]), y, log_ratio


STANDARD_NORMAL = stats.norm()
UNIFORM = stats.uniform(-1, 2)
PLAIN = {
    "shift, 1": make_shift_problem(1, 2.0),
    "shift, 5": make_shift_problem(5, 0.8),
    "faint shifts, 30": make_shift_problem(30, 0.2),
    "shift + 18 noise": make_shift_problem(2, 1.2, transform=make_noise_transform(18)),
    "shift + 3 functions": make_shift_problem(3, 1.0, transform=append_derived_columns),
    "widths, 10": make_density_problem(make_normal(np.zeros(10), 2.0), make_normal(np.zeros(10))),
    "widths, 25": make_density_problem(make_normal(np.zeros(25), 1.5), make_normal(np.zeros(25))),
    "correlations, 8": make_density_problem(
        make_correlated_normal(8, 0.6), make_correlated_normal(8, 0.0)
    ),
    "thin ridge, 4": make_density_problem(
        make_correlated_normal(4, 0.99), make_correlated_normal(4, 0.95)
    ),
    "mixture of 3, 4": make_density_problem(
        GaussianMixture(3, 4, 1.0, 1), GaussianMixture(3, 4, 1.0, 2)
    ),
    "mixture of 12, 6": make_density_problem(
        GaussianMixture(12, 6, 1.0, 3), GaussianMixture(12, 6, 1.0, 4)
    ),
    "mixture of 8, 12": make_density_problem(
        GaussianMixture(8, 12, 0.5, 5), GaussianMixture(8, 12, 0.5, 6)
    ),
    "mixture of 20 + 5 noise": make_density_problem(
        GaussianMixture(20, 3, 3, 7), GaussianMixture(20, 3, 3, 8), make_noise_transform(5)
    ),
    "Cauchy, 5": make_density_problem(
        *(stats.multivariate_t(np.full(5, mean), df=1) for mean in (0, 1))
    ),
    "Student and normal, 10": make_density_problem(
        stats.multivariate_t(np.zeros(10), df=3), make_correlated_normal(10, 0)
    ),
    "XOR + 20 noise": make_posterior_problem(
        STANDARD_NORMAL, 22, lambda x: compute_parity(x[:, :2])
    ),
    "parity of 5 + 5 noise": make_posterior_problem(
        UNIFORM, 10, lambda x: compute_parity(x[:, :5])
    ),
    "parity of 4 bits + 8": make_posterior_problem(
        stats.bernoulli(0.5), 12, lambda x: compute_parity(x[:, :4] - 0.5)
    ),
    "fine wave, 1": make_posterior_problem(
        UNIFORM, 1, lambda x: 0.5 + 0.45 * np.sin(40 * np.pi * x[:, 0])
    ),
    "8×8 board + 3 noise": make_posterior_problem(
        UNIFORM, 5, lambda x: compute_parity(np.sin(4 * np.pi * x[:, :2]))
    ),
    "rotated board, 2": make_posterior_problem(
        STANDARD_NORMAL, 2, lambda x: compute_parity(np.sin(4 * x @ make_rotation(2)))
    ),
    "rotated wave, 6": make_posterior_problem(
        STANDARD_NORMAL, 6, lambda x: 0.5 + 0.45 * np.sin(5 * x @ make_rotation(6)[0])
    ),
    "rotated XOR, 10": make_posterior_problem(
        STANDARD_NORMAL, 10, lambda x: compute_parity(x @ make_rotation(10)[:, :2])
    ),
    "spiral + 2 noise": make_posterior_problem(
        STANDARD_NORMAL,
        4,
        lambda x: expit(4 * np.sin(np.arctan2(x[:, 0], x[:, 1]) + 8 * np.hypot(*x.T[:2]))),
    ),
    "counts, 1": make_density_problem(stats.poisson(6), stats.poisson(3)),
    "counts, 6": make_density_problem(
        stats.multinomial(20, [0.25, 0.2, 0.2, 0.15, 0.1, 0.1]), stats.multinomial(20, [1 / 6] * 6)
    ),
    "tags and sentinels, 4": draw_tags_and_sentinels,
    "no signal, 10": make_shift_problem(10, 0.0),
}


def make_logit_problem(draw_source, compute_logits, transform=lambda events: events):
    """Draw events from one source, and label them by `compute_logits` minus a constant.

    The constant makes the classes equally likely, to the precision of 400,000 events.
    """

    @cache
    def compute_offset():
        values = compute_logits(draw_source(400_000, np.random.default_rng(0)))
        return brentq(lambda shift: expit(values - shift).mean() - 0.5, -50, 50)

    def draw_problem(event_count, rng):
        events = draw_source(event_count, rng)
        log_ratio = compute_logits(events) - compute_offset()
        return transform(events), rng.random(event_count) < expit(log_ratio), log_ratio

    return draw_problem


def make_normal_source(dimension_count):
    return lambda event_count, rng: rng.normal(size=(event_count, dimension_count))


def compute_network_logits(x, sizes=(24, 12), gain=1.6, scale=5.5):
    rng = np.random.default_rng(x.shape[1])
    for size in sizes:
        matrix = rng.normal(0, gain / np.sqrt(x.shape[1]), (x.shape[1], size))
        x = np.tanh(x @ matrix + rng.normal(0, 0.3, size))
    return x @ rng.normal(0, scale / np.sqrt(sizes[-1]), sizes[-1])


def compute_box_logits(x, box_count=40):
    rng = np.random.default_rng(box_count)
    total = 0
    for _ in range(box_count):
        columns = rng.choice(x.shape[1], 3, replace=False)
        is_inside = (rng.choice([-1, 1], 3) * x[:, columns] > rng.uniform(-1, 0.3, 3)).all(axis=1)
        total += rng.normal(0, 0.9) * is_inside
    return total


def compute_product_logits(x):
    return 1.5 * (x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2] * x[:, 3]) + np.abs(x[:, 4] - x[:, 5]))


def compute_shell_logits(x):
    return 6 * compute_peak(np.linalg.norm((x @ make_rotation(8))[:, :4], axis=1), 1.8, 0.35)


def compute_max_peak(objects, size, center, width, is_eligible=lambda *indices: 1):
    peaks = [
        compute_peak(objects.compute_mass(*indices), center, width) * is_eligible(*indices)
        for indices in objects.list_combinations(size)
    ]
    return np.max(peaks, axis=0)


def compute_cascade_logits(objects):
    pairs = compute_peak(objects.compute_mass(0, 1), 170, 30) + compute_peak(
        objects.compute_mass(2, 3), 70, 14
    )
    return 3.5 * (pairs + compute_peak(objects.compute_mass(1, 4, 5), 150, 20))


def compute_tagged_pair_logits(objects):
    return (
        5 * compute_max_peak(objects, 2, 110, 18, lambda i, j: objects.tag[i] + objects.tag[j] == 2)
        + objects.pt[0] / 60
    )


def compute_transverse_mass_logits(objects):
    """Use the first object and the last, which represents the missing momentum."""
    mass = np.sqrt(
        2 * objects.pt[0] * objects.pt[-1] * (1 - np.cos(objects.compute_delta_phi(0, -1)))
    )
    return 4 * expit((80 - mass) / 4) + 2.5 * compute_peak(objects.compute_mass(1, 2), 90, 12)


def tabulate_with_missing_momentum(objects):
    table = tabulate_objects(objects, "lep{n}{field}", ("Pt", "Eta", "Phi"))
    return table.iloc[:, :-3].assign(met=objects.pt[-1], met_phi=objects.phi[-1])


def compute_separation_logits(objects):
    min_delta_r = np.min(
        [objects.compute_delta_r(*pair) for pair in objects.list_combinations(2)], axis=0
    )
    return 4 * expit((0.9 - min_delta_r) / 0.1) + 0.9 * np.ptp(objects.eta, axis=0)


def make_object_source(object_count, **options):
    return partial(draw_objects, object_count, **options)


def make_tabulator(pattern, fields=("pt", "eta", "phi")):
    return partial(tabulate_objects, pattern=pattern, fields=fields)


INTRICATE = {
    "tanh network, 16": make_logit_problem(make_normal_source(16), compute_network_logits),
    "forty boxes, 15": make_logit_problem(make_normal_source(15), compute_box_logits),
    "products + 4 noise": make_logit_problem(make_normal_source(10), compute_product_logits),
    "rotated shell, 8": make_logit_problem(make_normal_source(8), compute_shell_logits),
}
KINEMATIC = {
    "a peak in one pair, 3 objects": make_logit_problem(
        make_object_source(3),
        lambda objects: 6 * compute_peak(objects.compute_mass(0, 2), 91, 16),
        make_tabulator("{field}{n}"),
    ),
    "a 4 GeV peak in any pair, 5 objects": make_logit_problem(
        make_object_source(5),
        lambda objects: 5 * compute_max_peak(objects, 2, 91, 4),
        make_tabulator("jet_{n}_{field}"),
    ),
    "the same, rescaled and without names": make_logit_problem(
        make_object_source(5),
        lambda objects: 5 * compute_max_peak(objects, 2, 91, 4),
        tabulate_like_uci,
    ),
    "two pairs and a triple, 6 objects": make_logit_problem(
        make_object_source(6), compute_cascade_logits, make_tabulator("Jet_{field}[{index}]")
    ),
    "a peak in any triple, 5 objects as E and p": make_logit_problem(
        make_object_source(5, massive=True),
        lambda objects: 5 * compute_max_peak(objects, 3, 173, 8),
        make_tabulator("j{n}_{field}", ("E", "PX", "PY", "PZ")),
    ),
    "a tagged pair, 5 objects, MeV and −999": make_logit_problem(
        make_object_source(5, massive=True, absent_fraction=0.4),
        compute_tagged_pair_logits,
        lambda objects: tabulate_objects(
            objects._replace(pt=1000 * objects.pt, m=1000 * objects.m),
            "jet{n}.{field}",
            ("pt", "eta", "phi", "m", "tag"),
        ).fillna(-999),
    ),
    "a transverse mass, 3 objects and MET": make_logit_problem(
        make_object_source(4), compute_transverse_mass_logits, tabulate_with_missing_momentum
    ),
    "closest pair and widest gap, 5 objects": make_logit_problem(
        make_object_source(5), compute_separation_logits, make_tabulator("{field}_j{n}")
    ),
    "a 0.5 GeV peak in any pair, 20 objects": make_logit_problem(
        make_object_source(20),
        lambda objects: 5 * compute_max_peak(objects, 2, 125, 0.5),
        make_tabulator("jet_{n}_{field}"),
    ),
}


def compute_in_batches(compute_logits, table, batch_size=5_000):
    """Limit the size of the intermediate arrays, which may hold every pair of elements."""
    starts = range(0, len(table), batch_size)
    return np.concatenate([compute_logits(table[start : start + batch_size]) for start in starts])


STRUCTURED = {
    name: make_logit_problem(draw_table, partial(compute_in_batches, compute_logits))
    for name, (draw_table, compute_logits) in structured.DEFINITIONS.items()
}
SUITE = PLAIN | INTRICATE | KINEMATIC
PROBLEMS = SUITE | STRUCTURED


def draw_events(name, event_count, seed):
    return PROBLEMS[name](event_count, np.random.default_rng(seed))[:2]


@cache
def compute_true_jsd(name, event_count=1_000_000):
    rng = np.random.default_rng(0)
    probabilities = expit(
        np.concatenate([PROBLEMS[name](event_count // 10, rng)[2] for _ in range(10)])
    )
    return float(1 - np.mean(entr(probabilities) + entr(1 - probabilities)) / np.log(2))
