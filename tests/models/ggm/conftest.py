import numpy as np
import pytest

from beamcore._base.tables import prepare_table
from nsbm import simulate
from nsbm.models.ggm.effects import initialize_mixture
from nsbm.models.ggm.moments import Moments, compute_correlations
from nsbm.models.ggm.parameters import Parameters


@pytest.fixture(scope="session")
def build_moments():
    """A function from prepared tables, and optionally their factor weights, to `Moments`."""

    def build(tables, weights=None):
        weights = weights or [np.empty((table.values.shape[1], 0)) for table in tables]
        correlation = compute_correlations([table.values for table in tables])
        return Moments.from_tables(tables, correlation, weights)

    return build


@pytest.fixture(scope="session")
def build_mixture():
    """A function from the conditions' degrees of freedom to the initial `Mixture`."""

    def build(df, block_count=1):
        return initialize_mixture(df, block_count, Parameters(), np.random.default_rng(0))

    return build


@pytest.fixture(scope="session")
def draw_problem(build_moments):
    """A function that returns tables, their `Moments` and an unrelated random `is_edge`."""

    def draw(seed, p, condition_count=1, n_factors=0):
        rng = np.random.default_rng(seed)
        studies = [simulate.gaussian("band", n=60, p=p, rng=rng) for _ in range(condition_count)]
        tables = [prepare_table(study.data) for study in studies]
        data = build_moments(tables, [rng.normal(size=(p, n_factors)) for _ in tables])
        return tables, data, rng.random((p * (p - 1) // 2, condition_count)) < 0.25

    return draw


@pytest.fixture(scope="session")
def draw_tree():
    """A function that samples a linear scale-free tree with slopes from 0.5 to 2."""

    def draw(rng, n, p=100, draw_noise=None):
        truth = simulate.gaussian("scale-free", p=p, rng=rng).truth.toarray() > 0
        data = (draw_noise or rng.normal)(size=(n, p))
        order = rng.permutation(p)
        for child, parent in np.argwhere(np.tril(truth)):
            data[:, child] += rng.uniform(0.5, 2) * data[:, parent] / data[:, parent].std()
        return data[:, order], truth[order][:, order]

    return draw
