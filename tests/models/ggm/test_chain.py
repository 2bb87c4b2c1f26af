"""The joint evidence of edges that were tested given each other, against the likelihood ratio."""

import numpy as np
import pytest

from beamcore._base import pairs
from beamcore._base.tables import prepare_table
from nsbm.models.ggm.blocks.model import GraphPrior
from nsbm.models.ggm.chain import Chain
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.regressions import fit_regressions
from nsbm.models.ggm.state import EdgeState


@pytest.mark.parametrize("is_shrunk", [False, True])
def test_adjusted_evidence_of_a_triangle_is_close_to_its_likelihood_ratio(
    is_shrunk, build_moments, build_mixture
):
    n, p = 100, 20
    rng = np.random.default_rng(0)
    correlation = 1.3 * np.eye(3) - 0.3
    log_ratio = -(n - 1) / 2 * np.linalg.slogdet(correlation)[1]
    values = rng.standard_normal((n, p))
    basis = np.linalg.qr(values[:, :3] - values[:, :3].mean(axis=0))[0]
    values[:, :3] = basis @ np.linalg.cholesky(correlation).T
    data = build_moments([prepare_table(values)])
    triangle = EdgeState(
        pairs.to_condensed_indices(*np.triu_indices(3, 1), p), np.ones((3, 1), bool)
    )
    prior = GraphPrior(p, Parameters(), rng)
    prior.background.rate = 1e9  # the sweep keeps all three edges
    chain = Chain(data, prior, build_mixture(data.df, prior.links.block_count), triangle)
    if not is_shrunk:
        chain.fits = fit_regressions(data, chain.pairs.rows, chain.pairs.columns, triangle.is_edge)
    chain.draw_edges()

    unadjusted = (chain.pairs.z**2).sum() / 2
    adjusted = unadjusted + chain.compute_evidence_adjustment().sum()
    assert abs(adjusted - log_ratio) < abs(unadjusted - log_ratio)
    # The adjustment is of second order, and clipped.
    assert adjusted == pytest.approx(log_ratio, rel=0.4)
