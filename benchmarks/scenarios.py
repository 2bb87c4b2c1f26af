"""Simulated tables with a known graph, by study. Each scenario is a function of `rng`."""

from dataclasses import replace
from functools import partial

import networkx
import numpy as np
from scipy import sparse, special, stats

from nsbm import simulate


def make_scenario(graph, **options):
    """Return a scenario on `graph`, by default with 100 samples of 200 variables."""
    return lambda rng: simulate.gaussian(
        graph(rng) if callable(graph) else graph, rng=rng, **options
    )


def make_mixed_sign_scenario(graph, **options):
    """Return a scenario on `graph` whose edges have random signs."""
    return make_scenario(graph, mixed_signs=True, **options)


def draw_community_graph(rng):
    connectivity = np.full((5, 5), 0.001)
    connectivity[:3, :3] = connectivity[3:, 3:] = 0.01
    np.fill_diagonal(connectivity, 0.1)
    return simulate.block_graph(rng.integers(5, size=200), connectivity, rng=rng)


def draw_clique_graph(rng):
    return simulate.block_graph(np.arange(200) // 10, 0.6 * np.eye(20), rng=rng)


def make_transformed_scenario(transform, scenario=None):
    """Return `scenario` (default: hubs with mixed signs) with `transform` applied to its table."""

    def generate(rng):
        study = (scenario or make_mixed_sign_scenario("hub"))(rng)
        return replace(study, data=transform(study.data / study.data.std(axis=0), rng))

    return generate


def add_factors(data, rng, count, sd, fraction=1.0):
    loadings = rng.normal(0, sd, (count, data.shape[1]))
    loadings *= rng.random(loadings.shape) < fraction
    return data + rng.standard_normal((len(data), count)) @ loadings


def add_batches(data, rng):
    return data + rng.normal(0, 0.7, (6, data.shape[1]))[rng.integers(6, size=len(data))]


def add_outliers(data, rng):
    return data + rng.normal(0, 10, data.shape) * (rng.random(data.shape) < 0.02)


def make_factor_scenario(count, sd, fraction=1.0, scenario=None):
    """Return `scenario` with `count` hidden factors, each on `fraction` of the variables."""
    return make_transformed_scenario(
        partial(add_factors, count=count, sd=sd, fraction=fraction), scenario
    )


def make_copy_scenario(scenario, count, copy_count, correlation):
    """Return `scenario` with `copy_count` noisy copies of each of `count` variables.

    A copy has one edge, to its original, with which it has the given `correlation`.
    """

    def generate(rng):
        study = scenario(rng=rng)
        n, p = study.data.shape
        originals = rng.choice(p, count, replace=False).repeat(copy_count)
        copies = correlation * stats.zscore(study.data[:, originals])
        copies += np.sqrt(1 - correlation**2) * rng.standard_normal((n, len(originals)))
        copy_edges = sparse.eye_array(p, format="csr")[originals]
        truth = sparse.block_array([[study.truth, copy_edges.T], [copy_edges, None]], format="csr")
        return replace(study, data=np.hstack([study.data, copies]), truth=truth)

    return generate


def make_forest_scenario(graph, draw_slope, n=100):
    """Return a scenario in which each node is `draw_slope(rng)` times its parent, plus noise.

    In `graph`, a parent must have a lower index than its children.
    """

    def generate(rng):
        study = simulate.gaussian(graph, n=n, rng=rng)
        data = rng.standard_normal(study.data.shape)
        parents = np.tril(study.truth.toarray())
        for child, parent in np.argwhere(parents):
            data[:, child] += draw_slope(rng) * data[:, parent]
            data[:, child] /= data[:, child].std()
        return replace(study, data=data)

    return generate


def draw_normal_slope(rng):
    return rng.normal()


def draw_steep_slope(rng):
    return rng.uniform(0.5, 2)


def to_unweighted_matrix(graph):
    return networkx.to_numpy_array(graph, weight=None)


def make_unrelated_conditions(scenario, count):
    """Return a scenario of `count` independent draws of `scenario`, with their nodes permuted."""

    def generate(rng):
        data = {}
        truth = {}
        for k in range(count):
            study = scenario(rng)
            order = rng.permutation(study.data.shape[1])
            data[k] = study.data[:, order]
            truth[k] = study.truth[order][:, order]
        return simulate.Conditions(data, truth, {k: (k + 1) * truth[k] for k in truth})

    return generate


def make_split_conditions(scenario, count):
    """Return a scenario that splits the rows of one draw of `scenario` into `count` conditions."""

    def generate(rng):
        study = scenario(rng)
        truth = dict.fromkeys(range(count), study.truth)
        return simulate.Conditions(dict(enumerate(np.split(study.data, count))), truth, truth)

    return generate


def draw_sign_flipped_conditions(rng):
    """Draw conditions with one graph, whose effects change sign at random between them."""
    study = simulate.band_conditions((100,) * 3, p=100, rng=rng)
    signs = {name: rng.choice([-1, 1], 100) for name in study.data}
    return replace(study, data={name: data * signs[name] for name, data in study.data.items()})


def make_band_conditions(sizes, **options):
    return partial(simulate.band_conditions, sizes, **options)


WEAK_BAND = make_mixed_sign_scenario("band", n=1500, weight=0.07, margin=0.6)

TABLES = {
    "graphs": {
        "band": make_scenario("band"),
        "band, mixed signs": make_mixed_sign_scenario("band"),
        "hubs of 10": make_scenario("hub"),
        "hubs of 10, mixed signs": make_mixed_sign_scenario("hub"),
        "hubs of 40": make_scenario(simulate.hub_graph(200, size=40)),
        "scale-free": make_scenario("scale-free"),
        "communities": make_scenario(draw_community_graph),
        "communities, mixed signs": make_mixed_sign_scenario(draw_community_graph),
        "cliques": make_scenario(draw_clique_graph),
        "cliques, mixed signs": make_mixed_sign_scenario(draw_clique_graph),
        "random, mixed signs": make_mixed_sign_scenario("random"),
    },
    "others": {
        "lattice": make_scenario("lattice", p=196),
        "small world, mixed signs": make_mixed_sign_scenario("small-world"),
        "band, positive partial correlations, n = 300": make_scenario("band", weight=-0.3, n=300),
        "karate club (34 nodes)": make_mixed_sign_scenario(
            to_unweighted_matrix(networkx.karate_club_graph())
        ),
        "Les Misérables (77 nodes), n = 300": make_mixed_sign_scenario(
            to_unweighted_matrix(networkx.les_miserables_graph()), n=300
        ),
        "one hub of 200": make_scenario(simulate.hub_graph(200, size=200)),
        "no edges": make_scenario("empty"),
    },
    "strong": {
        "hubs of 10, slopes N(0, 1)": make_forest_scenario("hub", draw_normal_slope),
        "one hub of 200, slopes N(0, 1)": make_forest_scenario(
            simulate.hub_graph(200, size=200), draw_normal_slope
        ),
        "chain, correlations of 0.9": make_forest_scenario(
            simulate.band_graph(200, width=1), lambda rng: 2
        ),
        "scale-free tree, slopes N(0, 1)": make_forest_scenario("scale-free", draw_normal_slope),
        "scale-free tree, slopes 0.5 to 2": make_forest_scenario("scale-free", draw_steep_slope),
        "the same, n = 30": make_forest_scenario("scale-free", draw_steep_slope, n=30),
        "chain, correlations of 0.99": make_forest_scenario(
            simulate.band_graph(200, width=1), lambda rng: 7
        ),
    },
    "sizes": {
        "hubs, 15 × 30": make_scenario("hub", n=15, p=30, margin=0.05),
        "hubs, 30 × 200": make_scenario("hub", n=30),
        "band, 50 × 10": make_scenario("band", n=50, p=10),
        "random, 500 × 50": make_mixed_sign_scenario("random", n=500, p=50),
        "communities, 1,000 × 200": make_mixed_sign_scenario(draw_community_graph, n=1000),
        "band, 5,000 × 200": make_mixed_sign_scenario("band", n=5000),
        "hubs, 100 × 2,000": make_mixed_sign_scenario("hub", p=2000),
    },
    "hard": {
        "band, 60 × 200": make_scenario("band", n=60),
        "small world, 60 × 200": make_scenario("small-world", n=60),
        "band of weak edges, 1,500 × 200": WEAK_BAND,
        "the same, with two near copies of ten variables": make_copy_scenario(
            WEAK_BAND, 10, 2, 0.85
        ),
        "three factors that dwarf a strong tree, 60 × 200": make_factor_scenario(
            3, 3.0, scenario=make_forest_scenario("scale-free", draw_steep_slope, n=60)
        ),
    },
    "large": {
        "band, 100 × 3,000": make_scenario("band", p=3000),
        "band, 60 × 3,000": make_scenario("band", n=60, p=3000),
        "random, 80 × 2,000": make_mixed_sign_scenario("random", n=80, p=2000),
        "random, 200 × 3,000": make_mixed_sign_scenario("random", n=200, p=3000),
        "no edges, 50 × 5,000": make_scenario("empty", n=50, p=5000),
    },
    "distributions": {
        "log-normal": make_transformed_scenario(lambda x, rng: np.exp(x)),
        "t(3) columns": make_transformed_scenario(lambda x, rng: stats.t.ppf(special.ndtr(x), 3)),
        "multivariate t(4)": make_transformed_scenario(
            lambda x, rng: x / rng.chisquare(4, (len(x), 1)) ** 0.5
        ),
        "2% outliers": make_transformed_scenario(add_outliers),
        "five-point scales": make_transformed_scenario(
            lambda x, rng: np.digitize(x, [-1.2, -0.4, 0.4, 1.2])
        ),
        "Poisson counts": make_transformed_scenario(lambda x, rng: rng.poisson(np.exp(2 + x))),
    },
    "factors": {
        "one faint factor": make_factor_scenario(1, 0.2),
        "one strong factor": make_factor_scenario(1, 1.0),
        "five factors": make_factor_scenario(5, 0.5),
        "three factors with 96% of the variance": make_factor_scenario(3, 3.0),
        "four factors on a random graph, n = 3,000": make_factor_scenario(
            4, 0.7, 1, make_mixed_sign_scenario("random", n=3000)
        ),
        "six batches": make_transformed_scenario(add_batches),
        "two factors on a band": make_factor_scenario(2, 0.5, scenario=make_scenario("band")),
        "three factors, each on a quarter of the variables": make_factor_scenario(3, 0.8, 0.25),
    },
}

CONDITIONS = {
    "joint": {
        "5 × 100, same blocks": simulate.block_conditions,
        "5 × 100, fading blocks": partial(simulate.block_conditions, fading=True),
        "5 × 100, shuffled band": partial(simulate.band_conditions, shuffled=10),
        "5 × 100, unrelated graphs": make_unrelated_conditions(make_scenario("random"), 5),
        "2 × 100, one tree with slopes N(0, 1)": make_split_conditions(
            make_forest_scenario("scale-free", draw_normal_slope, n=200), 2
        ),
        "3 × 30, one tree with slopes 0.5 to 2": make_split_conditions(
            make_forest_scenario("scale-free", draw_steep_slope, n=90), 3
        ),
        "2 × 60, unrelated trees": make_unrelated_conditions(
            make_forest_scenario("scale-free", draw_steep_slope, n=60), 2
        ),
        "2 × 100, shuffled band of 100": make_band_conditions((100, 100), p=100, shuffled=30),
        "10 × 40, shuffled band of 100": make_band_conditions((40,) * 10, p=100, shuffled=4),
        "20, 100 and 1,000, shuffled band of 100": make_band_conditions(
            (20, 100, 1000), p=100, shuffled=15
        ),
        "3 × 100, band of 100 with changing signs": draw_sign_flipped_conditions,
    },
    "difference": {
        "2 × 400": make_band_conditions((400, 400), p=60, width=2, shuffled=15),
        "150 and 1,500": make_band_conditions((150, 1500), p=60, width=2, shuffled=15),
        "4 × 300": make_band_conditions((300,) * 4, p=60, width=2, shuffled=5),
        "2 × 60, unrelated trees of 200": make_unrelated_conditions(
            make_forest_scenario("scale-free", draw_steep_slope, n=60), 2
        ),
        "50 and 500, no change": make_band_conditions((50, 500), p=60, width=2),
    },
}
