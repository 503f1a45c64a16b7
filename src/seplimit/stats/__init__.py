"""Statistics of scores: paired estimates, the JSD, ROC curves, working points and bounds."""
