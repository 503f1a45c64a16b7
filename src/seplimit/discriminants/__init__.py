"""The eleven methods of Prosper's lecture as scikit-learn classifiers, and its decision theory."""

from seplimit.discriminants.base import Discriminant
from seplimit.discriminants.decision_theory import discriminant, least_loss_cut, posterior
from seplimit.discriminants.density import Fisher, KernelDensity, NaiveBayes, Quadratic
from seplimit.discriminants.neural_network import BayesianNetwork, NeuralNetwork
from seplimit.discriminants.random_grid_search import RandomGridSearch
from seplimit.discriminants.rulefit import RuleFit
from seplimit.discriminants.svm import SupportVectors
from seplimit.discriminants.trees import BoostedTrees, RandomForest
from seplimit.method_names import METHOD_NAMES

__all__ = [
    "METHODS", "BayesianNetwork", "BoostedTrees", "Discriminant", "Fisher", "KernelDensity",
    "NaiveBayes", "NeuralNetwork", "Quadratic", "RandomForest", "RandomGridSearch", "RuleFit",
    "SupportVectors", "discriminant", "least_loss_cut", "posterior",
]  # fmt: skip

# In the order of METHOD_NAMES.
_CLASSES = (
    RandomGridSearch, Fisher, Quadratic, NaiveBayes, KernelDensity, SupportVectors, BoostedTrees,
    NeuralNetwork, BayesianNetwork, RuleFit, RandomForest,
)  # fmt: skip
METHODS: dict[str, type[Discriminant]] = dict(zip(METHOD_NAMES, _CLASSES, strict=True))
