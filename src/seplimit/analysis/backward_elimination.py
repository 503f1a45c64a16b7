"""Backward elimination of variables, in blocks that grow while removals cost nothing."""

from itertools import chain
from typing import Any

from seplimit.estimators.ensemble.cross_fitting import CrossFitter
from seplimit.estimators.ensemble.model_selection import select_learners
from seplimit.estimators.ensemble.prepared_sample import LARGE_SAMPLE_SIZE
from seplimit.estimators.ensemble.registry import Cost
from seplimit.estimators.ensemble.screening import collect_columns
from seplimit.stats.paired_estimate import PerEventEstimate
from seplimit.stats.roc import estimate_auc
from seplimit.utils.progress import make_progress_bar

MAX_STEP_LOSS_BITS = 0.002
MAX_TOTAL_LOSS_BITS = 0.01
MIN_LEARNER_GAIN_BITS = 0.005  # the search does without base learners that add less
REDUCED_FOLD_COUNT = 2  # half of a large sample still measures a loss to about 0.002 bit
REDUCED_CAPACITY = -1
SCREENED_MIN_Z_SCORE = 2
UNSCREENED_MIN_Z_SCORE = 3  # a variable that the screen did not select needs more evidence
AUC_MIN_Z_SCORE = 3.5  # exceeded by one noise variable in two thousand


class BackwardElimination:
    """Remove the variables without which a stacked ensemble loses no significant information.

    Parameters
    ----------
    fitter
        Holds the sample and the cached models.

    Attributes
    ----------
    kept_variables : set of int
        The indices into `Sample.variables` of those that have not been removed.
    losses : dict of int to (float, float)
        By variable, the bits that its removal cost or would have cost, and their error.
    initial_score, current_score : PerEventEstimate
        The out-of-fold information with all variables, and with `kept_variables`.
    """

    def __init__(self, fitter: CrossFitter) -> None:
        self._fitter = fitter
        self._prepared = prepared = fitter.prepared
        features = prepared.features
        variable_columns = prepared.sample.variable_columns
        self._columns = [*map(features.resolve_columns, variable_columns)]
        # The length of a list is no evidence for one field, since all fields share it.
        lengths = {collection.summary_columns[0][0] for collection in prepared.sample.lists}
        self._evidence_columns = [
            features.resolve_columns({*columns} - lengths or columns)
            for columns in variable_columns
        ]
        self._originals: dict[tuple[int, ...], int] = {}  # the first variable with these columns
        for variable, columns in enumerate(self._columns):
            if columns:
                self._originals.setdefault(columns, variable)
        self.kept_variables = set(self._originals.values())
        self.losses = dict.fromkeys(range(len(self._columns)), (0.0, 0.0))
        selection = select_learners(
            fitter, features.usable_columns, min_gain=MIN_LEARNER_GAIN_BITS, tune_capacity=False
        )
        self._learners = {spec.learner for spec in selection.specs}
        is_slow = any(learner.cost >= Cost.HIGH for learner in self._learners)
        is_large = prepared.effective_size > LARGE_SAMPLE_SIZE
        # Slow learners on a large sample get fewer folds and a lower capacity.
        self._is_reduced = is_slow and is_large
        self._screened_variables = self._rank_screened_variables()
        self.initial_score = self.current_score = self._score_variables(self.kept_variables)

    def run(self) -> None:
        """Try to remove each variable once, the weakest first."""
        unscreened = sorted(self.kept_variables - {*self._screened_variables})
        with make_progress_bar("variables", len(self.kept_variables)) as progress_bar:
            # Most unscreened variables are noise, and can be removed in one block.
            self._eliminate_blocks(unscreened, len(unscreened), progress_bar)
            self._eliminate_blocks(self._screened_variables[::-1], 1, progress_bar)

    def explain_decision(self, variable: int) -> str:
        """Give the reason why a variable was kept or removed.

        Parameters
        ----------
        variable
            The index into `Sample.variables`.

        Returns
        -------
        str
            The `reason` of its `SelectionRow`.
        """
        if variable in self.kept_variables:
            return "kept"
        sample, weights = self._prepared.sample, self._prepared.weights
        if (original := self._originals.get(self._columns[variable], variable)) != variable:
            return f"redundant: copy of {sample.variables[original]}"
        evidence = {*self._evidence_columns[variable]}
        is_screened = variable in self._screened_variables
        if len(evidence) > 1:
            # A list's correlated columns pass the screen in a product with any informative column.
            is_screened = any({*columns} <= evidence for columns, _ in self._prepared.dependences)
        if not is_screened:
            columns = (sample.x[:, column] for column in evidence)
            aucs = (estimate_auc(column, sample.y, weights, sample.groups) for column in columns)
            if not any(abs(auc.value - 0.5) > AUC_MIN_Z_SCORE * auc.error + 1e-9 for auc in aucs):
                return "noise"
        # Only kept variables can replace it, and only if its removal cost nothing.
        loss, error = self.losses[variable]
        return "redundant" if self.kept_variables and loss <= 2 * error else "too faint"

    def _rank_screened_variables(self) -> list[int]:
        """Return the variables with a column that the screen selected, the strongest first."""
        screened = collect_columns(self._prepared.dependences)
        variables = (
            variable
            for column in screened
            for variable in self._originals.values()
            if column in self._evidence_columns[variable]
        )
        return list(dict.fromkeys(variables))

    def _eliminate_blocks(self, queue: list[int], block_size: int, progress_bar: Any) -> None:
        """Decide on the variables of `queue`, halving each block that is significant."""
        consecutive_count = 0
        while block := queue[:block_size]:
            trial_score = self._score_variables(self.kept_variables - {*block})
            is_significant = self._is_loss_significant(block, trial_score)
            consecutive_count = 0 if is_significant else consecutive_count + len(block)
            if is_significant and len(block) > 1:
                block_size = len(block) // 2
                continue
            loss = self.current_score - trial_score
            self.losses |= dict.fromkeys(block, (loss.value, loss.error))
            if not is_significant:
                self.kept_variables -= {*block}
                self.current_score = trial_score
            queue = queue[len(block) :]
            block_size = max(1, consecutive_count // 2)
            progress_bar.update(len(block))

    def _is_loss_significant(self, block: list[int], trial_score: PerEventEstimate) -> bool:
        step = self.current_score - trial_score
        total = self.initial_score - trial_score
        is_screened = block[-1] in self._screened_variables
        min_z_score = SCREENED_MIN_Z_SCORE if is_screened else UNSCREENED_MIN_Z_SCORE
        max_total_loss = max(MAX_TOTAL_LOSS_BITS, UNSCREENED_MIN_Z_SCORE * total.error)
        if total.value > max_total_loss and step.value > step.error:
            return True
        return step.value > max(MAX_STEP_LOSS_BITS, min_z_score * step.error)

    def _score_variables(self, variables: set[int]) -> PerEventEstimate:
        columns = chain(*(self._columns[variable] for variable in variables))
        candidates = self._fitter.prepare_candidates(columns)
        specs = [spec for spec in candidates if spec.learner in self._learners]
        folds = self._prepared.folds
        if self._is_reduced:
            specs = [spec._replace(capacity=REDUCED_CAPACITY) for spec in specs]
            folds = folds[:REDUCED_FOLD_COUNT]
        return self._fitter.cross_fit(specs, folds).bias_corrected
