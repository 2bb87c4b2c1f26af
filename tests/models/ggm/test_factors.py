"""The choice of hidden factors and hubs, and the statistics given the factors' scores."""

import numpy as np
import pytest
from scipy import linalg

import nsbm
from beamcore._base import pairs
from beamcore._base.tables import prepare_correlation, prepare_table
from nsbm import simulate
from nsbm.models.ggm.factor_weights import refit_factor_weights
from nsbm.models.ggm.factors import compute_components, select_factors
from nsbm.models.ggm.initialization import Start
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.preprocessing import preprocess_tables
from nsbm.models.ggm.regressions import fit_regressions
from nsbm.models.ggm.statistic import compute_statistics

pytestmark = pytest.mark.usefixtures("short_chains")


def simulate_factors(graph, count, loaded_fraction, seed, **size):
    """Return samples with `count` hidden factors, and the simulation without them."""
    rng = np.random.default_rng(seed)
    study = simulate.gaussian(graph, mixed_signs=True, rng=rng, **size)
    n, p = study.data.shape
    loadings = rng.normal(0, 0.8, (count, p)) * (rng.random((count, p)) < loaded_fraction)
    return study.data / study.data.std(axis=0) + rng.normal(size=(n, count)) @ loadings, study


def find_factors(data):
    return select_factors(prepare_table(data), None, Parameters())


@pytest.fixture(scope="module")
def two_factor_data():
    return simulate_factors("hub", 2, 1, 0, n=100, p=40)[0]


@pytest.mark.parametrize("shape", [(30, 8), (8, 30)])
def test_components_equal_the_singular_value_decomposition(shape):
    values = np.random.default_rng(0).normal(size=shape)
    _, singular_values, vectors = np.linalg.svd(values)
    variances, components = compute_components(values, 3)
    np.testing.assert_allclose(variances, singular_values[:3] ** 2)
    np.testing.assert_allclose(np.abs(vectors[:3] @ components), np.eye(3), atol=1e-9)


@pytest.mark.parametrize(
    ("graph", "count", "loaded_fraction", "n"),
    [
        ("empty", 0, 0, 100),
        ("band", 0, 0, 300),
        ("scale-free", 0, 0, 300),
        ("hub", 1, 1, 100),
        ("band", 2, 1, 100),
        ("scale-free", 4, 0.4, 300),
    ],
)
def test_factor_count_is_the_simulated_one(graph, count, loaded_fraction, n):
    tables = [simulate_factors(graph, count, loaded_fraction, seed, n=n)[0] for seed in range(3)]
    assert [find_factors(data).weights.shape[1] for data in tables] == [count] * 3


@pytest.mark.parametrize("seed", range(4))
def test_large_hubs_are_not_factors(seed):
    study = simulate.gaussian(simulate.hub_graph(200, size=40), rng=seed)
    (observed,) = preprocess_tables(
        [prepare_table(study.data, transform="auto")], None, Parameters()
    )
    factors = select_factors(observed.table, None, Parameters())
    assert factors.weights.shape[1] == 0
    assert set(observed.table.varying[factors.hubs]) <= set(range(0, 200, 40))


@pytest.mark.parametrize("count", [0, 1])
def test_an_observed_common_cause_is_a_hub(count):
    data, _ = simulate_factors("band", count, 1, 0, n=200, p=100)
    rng = np.random.default_rng(1)
    cause = rng.normal(size=(200, 1))
    factors = find_factors(np.c_[data + cause * rng.normal(0, 0.7, 100), cause])
    assert factors.hubs.tolist() == [100]
    assert factors.weights.shape[1] == count


def test_factors_with_a_close_proxy_are_not_hubs():
    tables = [simulate_factors("empty", 3, 0.25, seed)[0] for seed in range(20)]
    assert sum(find_factors(data).weights.shape[1] != 3 for data in tables) <= 1


def test_scores_span_factors_that_dominate_a_tree(draw_tree):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        data, _ = draw_tree(rng, 60, p=200)
        hidden = rng.normal(size=(60, 3))
        data = data / data.std(axis=0) + hidden @ rng.normal(0, 2, (3, 200))
        scores = prepare_table(data).values @ find_factors(data).weights
        assert scores.shape[1] >= 3
        assert linalg.subspace_angles(scores, hidden - hidden.mean(axis=0)).max() < 0.4


def test_choice_depends_on_the_correlations_alone():
    counts = set()
    # These factors are near the detection limit, where a random split would change the choice.
    for seed, loaded_fraction in enumerate(np.linspace(0.05, 0.3, 8)):
        data, _ = simulate_factors("band", 2, loaded_fraction, seed, n=80, p=60)
        expected = find_factors(data)
        counts.add(expected.weights.shape[1])
        shuffled = prepare_table(np.random.default_rng(seed).permutation(data))
        for table in shuffled, prepare_correlation(np.corrcoef(data.T), 80):
            weights, hubs = select_factors(table, None, Parameters())
            np.testing.assert_array_equal(hubs, expected.hubs)
            np.testing.assert_allclose(np.abs(weights), np.abs(expected.weights), atol=1e-6)
    assert len(counts) > 1


@pytest.mark.parametrize("seed", range(3))
def test_reported_factor_count_is_the_same_for_any_seed(two_factor_data, seed):
    network = nsbm.infer_ggm(two_factor_data, rng=seed)
    assert network.settings["hidden_factors"] == 2
    assert network.settings["n_factors"] is None
    assert "2 hidden factors" in network.diagnostics.notes[0]


@pytest.mark.parametrize("n_factors", [0, np.int64(3)])
def test_n_factors_overrides_the_choice(two_factor_data, n_factors):
    network = nsbm.infer_ggm(two_factor_data, n_factors=n_factors)
    assert network.settings["hidden_factors"] == network.settings["n_factors"] == n_factors
    assert bool(network.diagnostics.notes) == bool(n_factors)


def test_n_factors_applies_to_every_condition(two_factor_data):
    joint = nsbm.infer_joint(dict(enumerate(np.split(two_factor_data[:, :12], 2))), n_factors=1)
    assert [network.settings["hidden_factors"] for network in joint.networks.values()] == [1, 1]


@pytest.mark.parametrize("n_factors", [-1, 11, 1.0, True, "auto"])
def test_invalid_n_factors_is_rejected(two_factor_data, n_factors):
    with pytest.raises(ValueError, match=f"n_factors must be .* 0 to 10.* got {n_factors!r}"):
        nsbm.infer_ggm(two_factor_data, n_factors=n_factors)


@pytest.mark.parametrize("infer", [nsbm.infer_joint, nsbm.infer_difference])
def test_the_smallest_condition_limits_n_factors(two_factor_data, infer):
    with pytest.raises(ValueError, match=r"n_factors must be .* 0 to 3 "):
        infer({"large": two_factor_data[20:], "small": two_factor_data[:20]}, n_factors=4)


def test_n_factors_requires_the_default_statistic(two_factor_data):
    with pytest.raises(ValueError, match="n_factors=1 requires statistic='adaptive'"):
        nsbm.infer_ggm(two_factor_data, n_factors=1, statistic="ren")


def test_null_statistics_are_standard_normal_given_the_refitted_weights(build_moments):
    values, study = simulate_factors("hub", 4, 1, 0, n=500, p=100)
    table = prepare_table(values)
    is_edge = pairs.condense_matrix(study.truth.toarray()) > 0
    endpoints = np.triu_indices(100, 1)

    def compute_null_sd(data):
        fits = fit_regressions(data, *endpoints, is_edge[:, None].copy())
        return compute_statistics(fits, *endpoints)[0][0, ~is_edge].std()

    data = build_moments([table], [compute_components(table.values, 4)[1]])
    start = Start.from_tables([table], np.empty(0, np.int64), Parameters())
    refitted = refit_factor_weights([table], data, start, Parameters())
    assert compute_null_sd(data) > 1.08
    assert compute_null_sd(refitted) == pytest.approx(1, abs=0.03)
