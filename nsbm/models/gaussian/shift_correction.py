"""The dependence correction of the Gaussian model, for block pairs with a misspecified null."""

from typing import NamedTuple

import numpy as np

from nsbm.models.gaussian.parameters import BlockParameters
from nsbm.models.mixture.binned import BinnedScores
from nsbm.models.mixture.block_pairs import get_pair_indices
from nsbm.models.mixture.grid import Grid
from nsbm.models.mixture.misspecification import NullMisspecificationModel
from nsbm.models.mixture.model import MixtureModel

# The number of updates of the priors of the edges and of the alternative nulls.
EM_STEPS = 5


class BlockNulls(NamedTuple):
    """The K × K `probabilities` of a misspecified null, and its `means` if it is misspecified."""

    probabilities: np.ndarray
    means: np.ndarray


def estimate_block_nulls(binned: BinnedScores, labels: np.ndarray) -> BlockNulls:
    """Apply the null misspecification model of `nsbm.infer` to the block pairs of `labels`."""
    grid = Grid(binned.bins, binned.two_group, weak_effects=False, resolution=2)
    model = MixtureModel(binned.codes, grid, np.empty((0, 0)))
    null_model = NullMisspecificationModel(grid, binned.two_group)
    for _ in range(EM_STEPS):
        probabilities = null_model.estimate_probabilities(model.compute_posterior(labels))
        model.update_prior(labels, 1 - probabilities)
    indices = get_pair_indices(labels.max() + 1)
    return BlockNulls(probabilities[indices], null_model.means[indices])


def correct_lvalues(
    lvalues: np.ndarray,
    scores: np.ndarray,
    labels: np.ndarray,
    nulls: BlockNulls,
    pooled: BlockParameters,
) -> np.ndarray:
    """Average `lvalues` with those under a misspecified null, by its probability.

    Those come from the one-block `pooled`, at the score or at its distance from the mean of that
    null, whichever gives less evidence.
    """
    rows, columns = np.triu_indices(len(labels), 1)
    block_pairs = labels[rows], labels[columns]
    one_block = np.zeros_like(labels)
    pooled_lvalues = np.maximum(
        pooled.compute_lvalues(scores, one_block),
        pooled.compute_lvalues(scores - nulls.means[block_pairs], one_block),
    )
    return lvalues + nulls.probabilities[block_pairs] * (pooled_lvalues - lvalues)


def pool_parameters(
    parameters: BlockParameters, pooled: BlockParameters, mask: np.ndarray
) -> BlockParameters:
    """Give the block pairs in `mask` the effects of the one-block `pooled`, and at most its w."""
    min_connectivity = np.minimum(parameters.connectivity, pooled.connectivity)
    return BlockParameters(
        proportions=parameters.proportions,
        connectivity=np.where(mask, min_connectivity, parameters.connectivity),
        mean=np.where(mask, pooled.mean, parameters.mean),
        sd=np.where(mask, pooled.sd, parameters.sd),
        mirrored=np.where(mask, pooled.mirrored, parameters.mirrored),
    )
