"""The union-intersection test, for edges that are in some conditions and not in others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from beamcore import rules, selection
from beamcore._base import memory
from beamcore.evidence import Batch, Evidence, zip_batches

METHODS = (*selection.ADJUSTMENTS, *rules.BAYESIAN)
# No test can show an effect to be zero. An edge counts as absent where it is significantly weaker
# than in the present conditions, and its own p-value is above this.
_MIN_ABSENT_PVALUE = 0.05


@dataclass(frozen=True, eq=False)
class Pattern:
    """The conditions in which an edge must be present, and those in which it must be absent."""

    present: Sequence[Evidence]
    absent: Sequence[Evidence]

    def select_by_pvalue(
        self, alpha: float, method: str
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Test against every other pattern, and return the selected indices and their columns."""
        self.present[0].check_testable()
        thresholds = [evidence.compute_screening_threshold(alpha) for evidence in self.present]
        indices = []
        batch_pvalues = []
        for start, batches in zip_batches([*self.present, *self.absent]):
            candidates = np.arange(len(batches[0].test))
            for batch, threshold in zip(batches[: len(thresholds)], thresholds, strict=True):
                candidates = candidates[np.abs(batch.test[candidates]) >= threshold]
            indices.append(start + candidates)
            batch_pvalues.append(self._compute_pvalues([one.take(candidates) for one in batches]))
        pvalues = np.concatenate(batch_pvalues)
        adjusted = selection.adjust(pvalues, method, n_tests=self.present[0].n_pairs)
        is_selected = adjusted <= alpha
        columns = {"pvalue": pvalues[is_selected], "adjusted": adjusted[is_selected]}
        return np.concatenate(indices)[is_selected], columns

    def select_by_bayes_factor(
        self, alpha: float, method: str, null_fraction: float | None
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Select by the product of Bayes factors, which tests only against the opposite pattern."""
        conditions = [*self.present, *self.absent]
        m = self.present[0].n_pairs
        memory.require_bytes(
            72.0 * m, f"{method} on {m:,} pairs", "Use 'BH', which ranks few of them."
        )
        if null_fraction is None:
            rules.check_null_fraction_estimable(conditions[0])
            pvalues = [self._compute_pvalues(batches) for _, batches in zip_batches(conditions)]
            null_fraction = rules.estimate_null_fraction(np.concatenate(pvalues))
        signs = np.repeat([1, -1], [len(self.present), len(self.absent)])
        log_bf = np.concatenate(
            [signs @ [batch.log_bf for batch in batches] for _, batches in zip_batches(conditions)]
        )
        local_fdr = selection.local_fdr(log_bf, null_fraction)
        adjusted = selection.bayesian_fdr(local_fdr) if method == "BFDR" else local_fdr
        indices = np.flatnonzero(adjusted <= alpha)
        return indices, {"log_bf": log_bf[indices], "adjusted": adjusted[indices]}

    def _compute_pvalues(self, batches: Sequence[Batch]) -> np.ndarray:
        """Return the p-values of a union of nulls, which are the maxima over its components."""
        present = batches[: len(self.present)]
        absent = batches[len(self.present) :]
        pvalues = np.max([batch.pvalue for batch in present], axis=0)
        if not absent:
            return pvalues
        weights = np.array([batch.df - 2 for batch in present])
        effect = weights @ [np.arctanh(np.abs(batch.test)) for batch in present] / weights.sum()
        for batch in absent:
            difference = effect - np.arctanh(np.abs(batch.test))
            standard_error = np.sqrt(1 / weights.sum() + 1 / (batch.df - 2))
            contrast_pvalues = special.ndtr(-difference / standard_error)
            is_nonsignificant = batch.pvalue > _MIN_ABSENT_PVALUE
            pvalues = np.maximum(pvalues, np.where(is_nonsignificant, contrast_pvalues, 1))
        return pvalues
