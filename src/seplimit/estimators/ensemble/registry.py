"""The registry of base learners. To add a learner, add an entry to `BASE_LEARNERS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Flag, IntEnum, auto
from functools import partial
from typing import Any, NamedTuple

from seplimit.estimators.ensemble.features import FeatureSet, PreparedFeatures
from seplimit.estimators.ensemble.screening import Dependence, collect_columns
from seplimit.learners.base import Learner
from seplimit.learners.contingency_table import fit_contingency_table, is_tabulable
from seplimit.learners.cosine_series import FREQUENCY_COUNTS, fit_cosine_series
from seplimit.learners.element_inputs import SetStructure
from seplimit.learners.gaussian import fit_gaussians
from seplimit.learners.gaussian_mixture import fit_gaussian_mixtures
from seplimit.learners.gradient_boosting import fit_binned_trees
from seplimit.learners.grid_inputs import GridStructure
from seplimit.learners.kinematic_features import build_kinematic_networks
from seplimit.learners.leading_particles import LeadingParticleStructure
from seplimit.learners.nearest_neighbors import fit_nearest_neighbors
from seplimit.learners.nn.convolution import build_convolutional_network
from seplimit.learners.nn.mlp import build_mlp
from seplimit.learners.nn.pair_network import build_pair_network
from seplimit.learners.nn.set_network import build_set_network
from seplimit.learners.oscillation import OscillationStructure, build_oscillation_network
from seplimit.learners.particle_inputs import ParticleStructure
from seplimit.learners.projection import ProjectionStructure, build_projection_network
from seplimit.learners.structure import Structure
from seplimit.learners.vector_inputs import VectorStructure

MAX_DEPENDENCE_COUNT = 3


class Cost(IntEnum):
    """The training time of a learner, which sets the gain that it must bring to be selected."""

    NEGLIGIBLE = auto()  # always selected
    MODERATE = auto()
    HIGH = auto()
    VERY_HIGH = auto()  # enlarged only at high effort


class InputKind(Flag):
    """The feature sets on which a learner is tried."""

    ALL = auto()  # all columns, including those that are too weak for the screen
    SCREENED = auto()  # the columns that the screen selected
    DEPENDENCES = auto()  # each of the strongest dependences by itself
    STRUCTURE = auto()  # all columns, and a structure in them


@dataclass(frozen=True, eq=False)
class BaseLearner:
    """An entry of the registry.

    Attributes
    ----------
    name
        The name in log messages.
    fit
        A `Learner`. It takes its structure first if it has a `structure_type`.
    input_kind, cost
        The feature sets that it gets, and its training time.
    is_network
        Whether `fit` returns a list of `TrainingJob`, for `train_networks`, in place of a model.
    has_capacity
        Whether `fit` takes `capacity`, each step of which about doubles its size and training.
    is_sample_efficient
        Whether it is kept where the classes differ too little to compare learners.
    max_input_count
        It is not tried on more inputs.
    accepts_levels
        A condition on the number of distinct values of each input.
    superseded_by
        It is not tried where this other structure is found.
    structure_type, accepts
        The structure that it needs, and a further condition on that structure.
    """

    name: str
    fit: Callable[..., Any]
    input_kind: InputKind
    cost: Cost = Cost.MODERATE
    is_network: bool = False
    has_capacity: bool = True
    is_sample_efficient: bool = False
    max_input_count: float = float("inf")
    accepts_levels: Callable[[list[int]], bool] = bool
    structure_type: type[Structure] | None = None
    superseded_by: type[Structure] | None = None
    accepts: Callable[[Any], bool] = bool


def _register_network(
    name: str, build: Callable[..., Any], structure_type: type[Structure], **options: Any
) -> BaseLearner:
    options |= {"structure_type": structure_type, "is_network": True}
    return BaseLearner(name, build, InputKind.STRUCTURE, options.pop("cost", Cost.HIGH), **options)


def _has_triples(structure: ParticleStructure) -> bool:
    return len(structure.particles) >= 3


# Among equal costs, list the slower learner first.
BASE_LEARNERS = (
    _register_network(
        "pair network", build_pair_network, ParticleStructure,
        cost=Cost.VERY_HIGH, accepts=_has_triples,
    ),
    _register_network(
        "pair network on lists", build_pair_network, LeadingParticleStructure,
        cost=Cost.VERY_HIGH, accepts=_has_triples,
    ),
    _register_network("set network", build_set_network, SetStructure, is_sample_efficient=True),
    _register_network("convolutional network", build_convolutional_network, GridStructure),
    _register_network(
        "vector networks", build_kinematic_networks, VectorStructure, is_sample_efficient=True
    ),
    _register_network(
        "kinematic networks", build_kinematic_networks, ParticleStructure,
        superseded_by=VectorStructure, is_sample_efficient=True,
    ),
    _register_network(
        "kinematic networks on lists", build_kinematic_networks, LeadingParticleStructure,
        is_sample_efficient=True,
    ),
    _register_network(
        "projection network", build_projection_network, ProjectionStructure,
        cost=Cost.MODERATE, superseded_by=GridStructure, is_sample_efficient=True,
    ),
    _register_network(
        "oscillation network", build_oscillation_network, OscillationStructure,
        cost=Cost.MODERATE, is_sample_efficient=True,
    ),
    BaseLearner("Gaussian mixtures", fit_gaussian_mixtures, InputKind.SCREENED, max_input_count=32),
    BaseLearner("boosted trees", fit_binned_trees, InputKind.ALL),
    BaseLearner(
        "sine network", partial(build_mlp, activation="sine"), InputKind.ALL | InputKind.SCREENED,
        is_network=True, max_input_count=12,
    ),
    BaseLearner("swish network", build_mlp, InputKind.ALL | InputKind.SCREENED, is_network=True),
    BaseLearner(
        "tanh network", partial(build_mlp, activation="tanh"), InputKind.SCREENED, is_network=True
    ),
    BaseLearner(
        "nearest neighbors", fit_nearest_neighbors, InputKind.SCREENED,
        has_capacity=False, max_input_count=4,
    ),
    BaseLearner(
        "cosine series", fit_cosine_series, InputKind.SCREENED | InputKind.DEPENDENCES,
        has_capacity=False, is_sample_efficient=True, max_input_count=max(FREQUENCY_COUNTS),
    ),
    BaseLearner(
        "contingency table", fit_contingency_table, InputKind.SCREENED,
        has_capacity=False, accepts_levels=is_tabulable,
    ),
    BaseLearner(
        "Gaussians", fit_gaussians, InputKind.ALL | InputKind.SCREENED, Cost.NEGLIGIBLE,
        has_capacity=False, is_sample_efficient=True,
    ),
)  # fmt: skip


class LearnerSpec(NamedTuple):
    """A base learner as it enters an ensemble.

    Attributes
    ----------
    learner
        The entry of the registry.
    feature_set
        Its input.
    capacity
        Its size, from 0.
    """

    learner: BaseLearner
    feature_set: FeatureSet
    capacity: int = 0

    def __str__(self) -> str:
        """Describe the learner for a log message."""
        column_count = len(self.feature_set.columns)
        return f"{self.learner.name} (columns={column_count}, capacity={self.capacity})"

    def bind(self, features: PreparedFeatures) -> Learner:
        """Bind the structure and the capacity to the learner's function.

        Parameters
        ----------
        features
            The features of the sample.

        Returns
        -------
        Learner
            A function that can be sent to a worker process.
        """
        fit = self.learner.fit
        if structure := features.get_structure(self.feature_set):
            fit = partial(fit, structure)
        return partial(fit, capacity=self.capacity) if self.learner.has_capacity else fit


def list_candidates(
    features: PreparedFeatures, dependences: Sequence[Dependence], columns: tuple[int, ...]
) -> list[LearnerSpec]:
    """Pair each registered learner with each feature set that suits it.

    Parameters
    ----------
    features, dependences
        The features of the sample, and the result of the screen.
    columns
        Indices of the usable columns that the learners may use.

    Returns
    -------
    list of LearnerSpec
        The slowest first, so that workers finish together and selection drops those first.
    """
    dependences = [dependence for dependence in dependences if {*dependence.columns} <= {*columns}]
    strongest_dependences = dependences[:MAX_DEPENDENCE_COUNT]
    feature_sets = {
        InputKind.ALL: [FeatureSet(columns)],
        InputKind.SCREENED: [FeatureSet(tuple(sorted(collect_columns(dependences))) or columns)],
        InputKind.DEPENDENCES: [FeatureSet(subset) for subset, _ in strongest_dependences],
    }
    candidates = []
    for learner in sorted(BASE_LEARNERS, key=lambda learner: -learner.cost):
        if features.get_structure(FeatureSet(columns, learner.superseded_by)):
            continue
        structured = FeatureSet(columns, learner.structure_type)
        structure = features.get_structure(structured)
        feature_sets[InputKind.STRUCTURE] = (
            [structured] if structure and learner.accepts(structure) else []
        )
        for input_kind in learner.input_kind:
            for feature_set in feature_sets[input_kind]:
                counts = features.count_levels(feature_set.columns)
                if len(counts) <= learner.max_input_count and learner.accepts_levels(counts):
                    candidates.append(LearnerSpec(learner, feature_set))
    return list(dict.fromkeys(candidates))
