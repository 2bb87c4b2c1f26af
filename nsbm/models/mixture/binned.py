"""A matrix of z-scores, standardized and binned once for all chains."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nsbm.inputs.priors import PairCovariates
from nsbm.models.bins import Bins
from nsbm.models.chunks import map_chunks
from nsbm.models.empirical_null import EmpiricalNull
from nsbm.models.mixture.code_matrix import CodeMatrix
from nsbm.models.two_group import TwoGroupModel, fit_two_group_model


@dataclass(frozen=True, eq=False)
class BinnedScores:
    """The input of the mixture block model.

    Attributes
    ----------
    bins : Bins
        The bins of the standardized scores.
    codes : CodeMatrix
        The bin of each pair.
    counts : ndarray
        The histogram of the tested pairs.
    null : EmpiricalNull
        The null by which the scores were standardized.
    two_group : TwoGroupModel
        The marginal two-group model of `counts`.
    independent : bool
        Whether the scores are assumed independent, which disables the dependence correction.
    covariates : PairCovariates or None
        The prior knowledge.
    """

    bins: Bins
    codes: CodeMatrix
    counts: np.ndarray
    null: EmpiricalNull
    two_group: TwoGroupModel
    independent: bool
    covariates: PairCovariates | None = None

    @classmethod
    def from_scores(
        cls,
        z: np.ndarray,
        null: EmpiricalNull,
        *,
        independent: bool,
        shape: tuple[int, int] | None = None,
        covariates: PairCovariates | None = None,
        censoring_limit: float = np.inf,
        n_jobs: int = 1,
    ) -> Self:
        """Standardize and bin `z`: a condensed vector, or the rows of a rectangle of `shape`.

        Scores are censored from the size `censoring_limit`.
        """
        bins = Bins(-8 if null.two_sided else -1, 8, 1 / 3)
        limits = censoring_limit * np.array([1, -1] if null.two_sided else [1])
        bins = bins.censor_scores(float(np.abs(null.standardize_scores(limits)).min()))
        codes = np.empty(len(z), np.uint8)

        def encode_chunk(chunk: slice) -> np.ndarray:
            codes[chunk] = bins.encode_scores(null.standardize_scores(z[chunk]))
            return bins.count_codes(codes[chunk])

        counts = np.sum(map_chunks(encode_chunk, len(z), n_jobs), axis=0)
        two_group = fit_two_group_model(bins, counts, null.two_sided)
        if shape is None:
            matrix = CodeMatrix.from_symmetric(bins.expand_codes(codes))
        else:
            matrix = CodeMatrix.from_rectangle(codes.reshape(shape))
        return cls(bins, matrix, counts, null, two_group, independent, covariates)

    @property
    def node_count(self) -> int:
        return self.codes.node_count

    @property
    def clipped_centres(self) -> np.ndarray:
        """The score of each bin, clipped to bound the influence of a single pair."""
        return np.clip(self.bins.centres, -4, 4)

    @property
    def edge_probabilities(self) -> np.ndarray:
        """The probability of an edge in each bin, without blocks."""
        return self.two_group.compute_edge_probabilities(self.bins)
