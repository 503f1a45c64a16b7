"""Draw one figure from the studies' measurements."""

from job_context import inputs, outputs, params

from seplimit.paper.figures import FIGURES
from seplimit.paper.study_results import load_study_results
from seplimit.reporting.plotting import open_figure

with open_figure(*outputs) as figure:
    FIGURES[params.kind](figure, *load_study_results(dict(params.studies), inputs))
