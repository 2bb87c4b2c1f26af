"""The approximate screen of all pairs, against their exact statistics."""

import numpy as np
import pytest
from scipy import special

from beamcore._base import pairs
from beamcore._base.tables import prepare_table
from nsbm import simulate
from nsbm.models.ggm.regressions import fit_regressions
from nsbm.models.ggm.screening import screen_pairs
from nsbm.models.ggm.statistic import compute_statistics


@pytest.mark.parametrize(("condition_count", "n_factors"), [(1, 0), (1, 2), (3, 1)])
def test_screen_passes_the_strong_pairs_and_few_others(condition_count, n_factors, build_moments):
    rng = np.random.default_rng(0)
    p = 120
    null_pairs_per_node = 6
    study = simulate.gaussian("random", n=300 * condition_count, p=p, rng=rng)
    hidden = rng.normal(size=(len(study.data), n_factors)) @ rng.normal(size=(n_factors, p))
    tables = [prepare_table(part) for part in np.split(study.data + hidden, condition_count)]
    weights = [np.linalg.svd(table.values)[2][:n_factors].T for table in tables]
    rows, columns = np.triu_indices(p, 1)
    is_known = (pairs.condense_matrix(study.truth.toarray()) > 0) & (rng.random(len(rows)) < 0.5)
    is_edge = np.tile(is_known[:, None], condition_count)
    fits = fit_regressions(build_moments(tables, weights), rows, columns, is_edge)
    squares = (compute_statistics(fits, rows, columns)[0] ** 2).sum(axis=0)
    is_strong = (squares > special.chdtri(condition_count, 0.003)) & ~is_known

    passes = screen_pairs(fits, null_pairs_per_node)
    assert is_strong.sum() > 30
    assert passes[is_strong].mean() > 0.98
    # A pair passes as a null from either endpoint, or as an edge.
    assert passes.mean() < 2 * null_pairs_per_node / p + study.truth.mean()


@pytest.mark.parametrize(("p", "size"), [(2, 5), (9, 1), (9, 7), (30, 1000)])
def test_chunks_cover_every_pair_once(p, size):
    chunks = [pairs.list_row_pairs(nodes, p) for nodes in pairs.split_rows(p, size)]
    _, rows, columns = zip(*chunks, strict=True)
    np.testing.assert_array_equal([np.hstack(rows), np.hstack(columns)], np.triu_indices(p, 1))
