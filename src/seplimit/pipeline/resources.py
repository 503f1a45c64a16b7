"""The time and memory that a job requests. The formulas are fitted to measured jobs."""

from typing import NamedTuple

from seplimit.data.splitting import TEST_FRACTION
from seplimit.estimators.ensemble.effort import Effort

TRAINING_FRACTION = float(1 - TEST_FRACTION)
BASE_MEMORY_MB = 1000  # Python and the libraries
TENSORFLOW_BASE_MEMORY_MB = {"networks": 1600, "growth": 2000, "discriminants": 2000}
ANALYSIS_THREADS = 4  # each fits its own set of variables
JAX_MEMORY_MB = 300  # in each process
# The time of each analysis in limits. None is one for each variable.
ANALYSIS_LIMIT_COUNTS = {
    "limit": 2, "audit": 3, "diff": 3, "matrix": 45, "scan": None, "select": None,
}  # fmt: skip
JAX_PROCESS_COUNTS = {"limits": 1, "growth": 1}
JAX_PROCESS_COUNTS |= dict.fromkeys(ANALYSIS_LIMIT_COUNTS, 1 + ANALYSIS_THREADS)
EFFORT_FACTORS = {"low": (0.4, 1.0), "normal": (1.0, 1.0), "high": (10.0, 1.5)}  # on time, memory
LIST_LOADING_COPY_COUNT = 4  # in Arrow, in the job's sample, and in its subsets
TIME_MARGIN = 4  # for slower machines
LIMIT_TIME_MARGIN = 4 * TIME_MARGIN  # on UCI HIGGS, larger learners take four times as long
STARTUP_MINUTES = 10  # for imports from a cluster's slow file system


class JobCost(NamedTuple):
    """The expected cost of a job.

    Attributes
    ----------
    seconds
        The time on one core.
    memory_mb
        The peak memory, which errs high.
    time_margin
        The factor from `seconds` to the requested time.
    """

    seconds: float
    memory_mb: float
    time_margin: int

    @property
    def runtime_minutes(self) -> int:
        """The time limit of the first attempt."""
        return int(STARTUP_MINUTES + self.time_margin * self.seconds / 60)


def estimate_cost(
    stage: str,
    event_count: int,
    variable_count: int,
    epoch_count: int = 0,
    batch_size: int = 256,
    effort: Effort = "normal",
    *,
    has_lists: bool = False,
) -> JobCost:
    """Estimate the cost of one step.

    Parameters
    ----------
    stage
        The name of the rule or of the analysis.
    event_count, variable_count
        The shape of the data that the step loads. A list counts with its mean length.
    epoch_count, batch_size
        The training settings, for the stage "networks".
    effort
        That of the limit, for the stages that estimate it.
    has_lists
        Whether a variable is a whole list.

    Returns
    -------
    JobCost
        Its time and memory.
    """
    value_count = event_count * variable_count
    # Fitted with four-vectors, which cost most. Larger samples get fewer epochs.
    time_factor, memory_factor = EFFORT_FACTORS[effort]
    limit_seconds = time_factor * (1 + (5 + 0.5 * variable_count) * (event_count / 100_000) ** 0.9)
    limit_copies = memory_factor * (18 + 100 / variable_count)
    search_seconds = event_count * 3e-8 * variable_count**2 * (event_count / 5e6) ** 0.5
    epoch_seconds = TRAINING_FRACTION * event_count * (0.7e-7 + 3e-6 / batch_size)
    # Memory is counted in copies of the data as float64.
    seconds, copy_count = {
        "convert": (value_count * 3e-7, 0.0),
        "split": (event_count * 2e-6 + value_count * 1e-7, 2 + 15 / variable_count),
        "ksg": (search_seconds + event_count * 1e-6, 1.2),
        "networks": (epoch_count * epoch_seconds, 2.2),
        "limits": (limit_seconds, limit_copies),
        **{
            name: ((count or variable_count) * limit_seconds, ANALYSIS_THREADS * limit_copies)
            for name, count in ANALYSIS_LIMIT_COUNTS.items()
        },
        "discriminants": (60 + event_count * 3e-4, 5.0),
        "growth": (20 + limit_seconds, limit_copies),
        "timing": (event_count * 1e-4, 8.0),
    }[stage]
    copy_count = max(copy_count, LIST_LOADING_COPY_COUNT * has_lists)
    base_mb = TENSORFLOW_BASE_MEMORY_MB.get(stage, BASE_MEMORY_MB)
    base_mb += JAX_MEMORY_MB * JAX_PROCESS_COUNTS.get(stage, 0)
    margin = LIMIT_TIME_MARGIN if stage in JAX_PROCESS_COUNTS else TIME_MARGIN
    return JobCost(seconds, base_mb + copy_count * value_count * 8e-6, margin)
