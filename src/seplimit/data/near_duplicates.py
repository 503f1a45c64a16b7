"""Find near-duplicates: candidates of one collision, and smeared or interpolated oversampling.

Around an independent event, the distances r to its neighbors grow steadily: j log(r[j+1] / r[j])
has the same exponential distribution for every j. Around a near-duplicate they jump after the last
member of its cluster.
"""

from collections.abc import Iterator

import numpy as np

from seplimit._typing import Bools, Floats, Ints
from seplimit.data.collinearity import compute_cosine_distances, has_interpolated_rows
from seplimit.data.duplicates import find_distinct_rows
from seplimit.data.groups import find_connected_components, find_first_indices
from seplimit.data.levels import MAX_DISCRETE_LEVEL_COUNT, count_levels, is_row_number
from seplimit.data.splitting import draw_fixed_subsample
from seplimit.errors import InputError
from seplimit.utils.batching import split_into_batches

EPSILON = float(np.finfo(np.float32).eps)
QUANTILE_KNOTS = np.linspace(0, 1, 17)
# These bounds make the test take the same time on any sample.
MAX_REGION_SIZE = 4000
PROBE_COUNT = 600
MAX_COLUMN_COUNT = 32  # near-duplicates are close in any subset of this size
MIN_NEIGHBOR_COUNT = 24  # to estimate the usual growth of the distances

# Small clusters, which are grouped.
MAX_CLUSTER_SIZE = 64
MIN_CLUSTER_COUNT = 25
MIN_LOG_GAP = np.log(1.3)  # among far neighbors, a smaller step is a jump but isolates nothing
MIN_JUMP_RATIO = 4  # of the growth to its usual value
CHANCE_JUMP_PROBABILITY = 0.025  # e⁻⁴, plus the noise of the usual value
MIN_JUMP_Z_SCORE = 6  # a false positive could end in an error
RADIUS_FACTOR = 2.5  # times the median cluster radius; 0.5% of a Gaussian smearing lies beyond
MAX_FALSE_NEIGHBORS = 0.5  # within that radius of an event, on average

# Overlapping clusters. The mean growth is 0.8 to 1.05 for independent events, including UCI's.
GROWTH_NEIGHBOR_COUNT = 8
MAX_MEAN_GROWTH = 1.15
MEAN_GROWTH_NOISE = 5.0  # divided by the square root of the row count
MAX_CURVE_COSINE_DISTANCE = 0.02  # between the two nearest neighbors of a point on a curve

# Large clusters. Fewer or less isolated ones are taken for the distribution of the class.
LARGE_CLUSTER_PROBE_COUNT = 100
MIN_LARGE_CLUSTER_COUNT = 10
MIN_LARGE_CLUSTER_SIZE = 16  # smaller ones arise by chance along a curve
MIN_SEPARATION = 1.5  # the distance to the nearest event outside a cluster, over its radius
MIN_SEPARATION_OF_FEW_CLUSTERS = 4  # of fewer than MIN_CLUSTER_COUNT
MAX_CLUSTER_OVERLAP = 0.2  # the density of the other class in a cluster, over that of its own
MIN_CLUSTERED_FRACTION = 0.1

REMEDY = (
    "A classifier would recognize them, and the limit would be too high. Keep one of each, or "
    "pass `groups` to say which rows belong together"
)


def find_near_duplicates(
    x: Floats, y: Bools, known_groups: Ints | None, *, strict: bool
) -> Ints | None:
    """Group the near-duplicates that are not in known groups.

    Parameters
    ----------
    x, y
        The encoded variables and the signal mask.
    known_groups
        Each row's group so far, if any.
    strict
        Whether near-duplicates that cannot be grouped are an error.

    Returns
    -------
    ndarray or None
        Each row's group, or None if there are no near-duplicates.

    Raises
    ------
    InputError
        If `strict`, and near-duplicates cannot be separated from their neighbors.
    """
    rows = np.arange(len(y)) if known_groups is None else find_first_indices(known_groups)
    rows = rows[find_distinct_rows(x)[rows]]  # equal rows outside known groups are equal by chance
    subsample = x[rows[:: len(rows) // MAX_REGION_SIZE + 1]]
    is_continuous = [
        count_levels(column) > MAX_DISCRETE_LEVEL_COUNT and not is_row_number(column)
        for column in subsample.T
    ]
    columns = np.flatnonzero(is_continuous)[:MAX_COLUMN_COUNT]
    if not len(columns):
        return None
    rng = np.random.default_rng(0)
    points = np.column_stack(
        [_map_to_uniform(x[rows, column], subsample[:, column], rng) for column in columns]
    )
    radii = []
    for class_mask in (y[rows], ~y[rows]):
        region = _select_region(points, np.flatnonzero(class_mask), rng)
        if len(region) < 2 * MIN_CLUSTER_COUNT:
            continue
        max_cluster_size = min(MAX_CLUSTER_SIZE, len(region) // MIN_CLUSTER_COUNT)
        neighbors, distances = _find_neighbors(points[region], max_cluster_size)
        if strict and has_interpolated_rows(
            x[np.ix_(rows[region], columns)], neighbors[:, :MIN_NEIGHBOR_COUNT]
        ):
            raise InputError(f"some events are near-duplicates, interpolated as by SMOTE. {REMEDY}")
        member_count, radius = _estimate_clusters(distances, max_cluster_size)
        # If the radius includes many unrelated events, the clusters would chain into one.
        enclosed_count = np.mean((distances < radius).sum(axis=1))
        if member_count and enclosed_count < member_count + MAX_FALSE_NEIGHBORS:
            radii.append(radius)
            continue
        if member_count or _has_excess_growth(distances, len(region)):
            # Along a curve, gaps and close neighbors result from chance and from other branches.
            cosine_distances = compute_cosine_distances(points[region], neighbors[:, :2])
            is_clustered = bool(np.median(cosine_distances) > MAX_CURVE_COSINE_DISTANCE)
        else:
            is_clustered = strict and _has_large_clusters(points, class_mask, region)
        if strict and is_clustered:
            raise InputError(f"many events are near-duplicates of others. {REMEDY}")
    if not radii:
        return None
    edges = (rows[pairs] for pairs in _generate_edges(points, max(radii)))
    return find_connected_components(len(y), edges)


def _map_to_uniform(column: Floats, subsample: Floats, rng: np.random.Generator) -> Floats:
    """Map smoothly to a roughly uniform distribution on [0, 1], dithering to undo any rounding."""
    levels = np.unique(subsample[np.isfinite(subsample)]) / 4  # so that no difference overflows
    dithered = column / 4 + np.diff(levels).min(initial=np.inf) * rng.random(len(column))
    uniform = np.interp(dithered, np.quantile(levels, QUANTILE_KNOTS), QUANTILE_KNOTS)
    return np.nan_to_num(uniform, nan=0.0).astype(np.float32)


def _select_region(points: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
    """Return the shuffled rows in a box, which unlike a random subsample keeps clusters whole."""
    column = 0
    while len(rows) > MAX_REGION_SIZE:
        half = len(rows) // 2
        rows = rows[np.argpartition(points[rows, column % points.shape[1]], half)[half:]]
        column += 1
    return rng.permutation(rows)


def _find_neighbors(points: Floats, max_cluster_size: int) -> tuple[Ints, Floats]:
    """Return the nearest neighbors of the first points and their distances, nearest first."""
    from scipy.spatial.distance import cdist

    neighbor_count = max(MIN_NEIGHBOR_COUNT, 3 * max_cluster_size // 2)
    distances = cdist(points[:PROBE_COUNT], points)
    np.fill_diagonal(distances, np.inf)
    neighbors = np.argpartition(distances, neighbor_count, axis=1)[:, :neighbor_count]
    distances = np.take_along_axis(distances, neighbors, axis=1)
    order = distances.argsort(axis=1)
    return np.take_along_axis(neighbors, order, 1), np.take_along_axis(distances, order, 1)


def _compute_growth(distances: Floats) -> tuple[Floats, Floats]:
    """Return log(r[j+1] / r[j]), and j times that over its mean among the farther neighbors."""
    log_gaps = np.diff(np.log(distances + EPSILON), axis=1)
    growth = log_gaps * np.arange(1, distances.shape[1])
    usual_growth = growth[:, growth.shape[1] // 3 :].mean(axis=1, keepdims=True)
    return log_gaps, growth / (usual_growth + EPSILON)


def _estimate_clusters(distances: Floats, max_cluster_size: int) -> tuple[int, float]:
    """Return a cluster's count of other members and its radius, or zeros if none is isolated."""
    log_gaps, growth = (values[:, :max_cluster_size] for values in _compute_growth(distances))
    is_jump = (growth > MIN_JUMP_RATIO) & (log_gaps > MIN_LOG_GAP)
    has_jump = is_jump.any(axis=1)
    jump_indices = np.argmax(log_gaps * is_jump, axis=1)[has_jump]
    fractions = np.bincount(jump_indices, minlength=1) / len(distances)
    # The variance is doubled because neighbors jump together.
    noise = np.sqrt(2 * CHANCE_JUMP_PROBABILITY / len(distances))
    is_significant = fractions[jump_indices] > CHANCE_JUMP_PROBABILITY + MIN_JUMP_Z_SCORE * noise
    if not is_significant.any():
        return 0, 0.0
    median_radius = float(np.median(distances[has_jump, jump_indices][is_significant]))
    return int(jump_indices[is_significant].max()) + 1, RADIUS_FACTOR * median_radius + EPSILON


def _has_excess_growth(distances: Floats, row_count: int) -> bool:
    """Return whether the nearest neighbors are closer than the farther ones predict."""
    growth = _compute_growth(distances)[1][:, :GROWTH_NEIGHBOR_COUNT]
    mean_growth = np.minimum(growth, 1.5 * MIN_JUMP_RATIO).mean()
    return bool(mean_growth > MAX_MEAN_GROWTH + MEAN_GROWTH_NOISE / np.sqrt(row_count))


def _has_large_clusters(points: Floats, class_mask: Bools, region: Ints) -> bool:
    """Return whether a class has many large, isolated clusters that the other class avoids."""
    if points.shape[1] < 2 or class_mask.all():  # in one column they may be resonances
        return False
    class_size = int(class_mask.sum())
    subsample, other_points = (
        points[draw_fixed_subsample(mask, MAX_REGION_SIZE)] for mask in (class_mask, ~class_mask)
    )
    # A box may cut clusters of any size, and a random subsample thins the smaller ones.
    return _is_clustered(points[region], other_points, class_size) or (
        len(region) < class_size and _is_clustered(subsample, other_points, len(subsample))
    )


def _is_clustered(points: Floats, other_points: Floats, class_size: int) -> bool:
    """Test `points`, which are as dense as a class of `class_size` rows, for large clusters."""
    from scipy.spatial.distance import cdist

    probes = points[:LARGE_CLUSTER_PROBE_COUNT]
    max_size = 2 * len(points) // MIN_LARGE_CLUSTER_COUNT
    distances = np.sort(cdist(probes, points))[:, MIN_LARGE_CLUSTER_SIZE - 1 : max_size] + EPSILON
    separations = distances[:, 1:] / distances[:, :-1]
    if not separations.size:
        return False
    gap_indices = separations.argmax(axis=1)
    sizes = gap_indices + MIN_LARGE_CLUSTER_SIZE
    radii = distances[np.arange(len(probes)), gap_indices]
    other_fractions = np.mean(cdist(probes, other_points) < radii[:, None], axis=1)
    is_one_of_few = sizes * MIN_CLUSTER_COUNT > len(points)
    min_separations = np.where(is_one_of_few, MIN_SEPARATION_OF_FEW_CLUSTERS, MIN_SEPARATION)
    is_clustered = separations.max(axis=1) > min_separations
    is_clustered &= other_fractions < MAX_CLUSTER_OVERLAP * sizes / class_size
    if is_clustered.mean() < MIN_CLUSTERED_FRACTION:
        return False
    cluster_count = is_clustered.mean() * len(points) / np.median(sizes[is_clustered])
    return bool(cluster_count >= MIN_LARGE_CLUSTER_COUNT)


def _generate_edges(points: Floats, radius: float) -> Iterator[Ints]:
    """Yield edges from each point to those within `radius`, unless it has too many: a peak."""
    from scipy.spatial import cKDTree

    jitter = EPSILON / 8 * np.random.default_rng(0).random(points.shape)  # breaks ties
    tree = cKDTree(points + jitter)
    max_count = 2 * MAX_CLUSTER_SIZE
    for batch in split_into_batches(np.arange(len(points))):
        neighbors = tree.query(tree.data[batch], max_count, distance_upper_bound=radius)[1]
        is_near = neighbors < len(points)
        is_near[is_near[:, -1]] = False
        yield np.array([batch[np.nonzero(is_near)[0]], neighbors[is_near]])
