"""The keys and display names of the discriminants, importable without scikit-learn."""

METHOD_NAMES = {
    "rgs": "Random grid search",
    "fisher": "Fisher",
    "quadratic": "Quadratic",
    "naive_bayes": "Naive Bayes",
    "kde": "Kernel density",
    "svm": "Support vectors",
    "bdt": "Boosted trees",
    "nn": "Neural network",
    "bnn": "Bayesian network",
    "rulefit": "RuleFit",
    "forest": "Random forest",
}
