"""Simulated tables as they are measured. A scenario returns a study and the options of its fit."""

from dataclasses import replace

import numpy as np
from scipy import signal, special

from nsbm import simulate


def draw_latent(rng, graph, n, p):
    """Return a study with standardised columns. "tree" has strong edges, the others weak ones."""
    if graph == "tree":
        truth = np.zeros((p, p), bool)
        data = rng.standard_normal((n, p))
        for child in range(1, p):
            parent = rng.integers(child)
            data[:, child] += rng.uniform(0.5, 1.5) * data[:, parent] / data[:, parent].std()
            truth[child, parent] = truth[parent, child] = True
        study = replace(simulate.gaussian(truth, n=n, rng=rng), data=data)
    else:
        study = simulate.gaussian(graph, n=n, p=p, mixed_signs=graph != "band", rng=rng)
    data = np.asarray(study.data)
    return replace(study, data=(data - data.mean(axis=0)) / data.std(axis=0))


def make_scenario(observe, graph, n, p, **options):
    """Return the scenario in which `observe` maps the latent table to data and options."""

    def generate(rng):
        study = draw_latent(rng, graph, n, p)
        data, fit_options = observe(study.data, rng, **options)
        return replace(study, data=data), fit_options

    return generate


def remove_cells(latent, rng, fraction):
    return np.where(rng.random(latent.shape) < fraction, np.nan, latent), {}


def remove_given_others(latent, rng, transform=np.positive):
    """Remove each odd column's cells where an even column, its closest correlate, is large."""
    data = transform(latent)
    drivers = np.abs(latent[:, 1::2].T @ latent[:, ::2]).argmax(axis=1)
    probabilities = special.expit(2 * latent[:, ::2][:, drivers] - 1)
    data[:, 1::2][rng.random(probabilities.shape) < probabilities] = np.nan
    return data, {}


def remove_panels(latent, rng):
    """Measure each third of the variables in two thirds of the rows."""
    n, p = latent.shape
    return np.where(rng.integers(3, size=(n, 1)) == np.arange(p) % 3, np.nan, latent), {}


def threshold(latent, rng, mean=0.0):
    return latent > rng.normal(mean, 0.4, latent.shape[1]), {}


def answer_items(latent, rng):
    answers = np.digitize(latent + rng.normal(0, 0.5, latent.shape[1]), [-1.5, -0.7, -0.2, 0.8])
    return remove_cells(answers, rng, 0.02)


def censor(latent, rng):
    return np.exp(latent.clip(rng.normal(0, 0.5, latent.shape[1]))), {}


def count_molecules(latent, rng, mean=1.0, dropout=0.0, option="exposure"):
    n, p = latent.shape
    depth = rng.lognormal(0, 0.6, n)
    counts = rng.poisson(depth[:, None] * np.exp(rng.normal(mean, 1.2, p) + 0.8 * latent))
    counts *= rng.random((n, p)) >= rng.uniform(0, 2 * dropout, p)
    if option == "covariates":
        return np.log1p(counts / depth[:, None]), {"covariates": depth}
    return counts, {"family": "poisson", "exposure": depth if option else None}


def count_reads(latent, rng):
    """Sample a fixed number of reads from abundances, a few of which dominate."""
    weights = special.softmax(rng.normal(0, 1.5, latent.shape[1]) + latent, axis=1)
    return rng.multinomial(5000, weights), {"family": "poisson"}


def add_covariate_effects(latent, rng):
    """Give each column a curved mean and a spread that grow with a skewed covariate."""
    n, p = latent.shape
    score = rng.standard_normal((n, 1))
    mean = rng.normal(0, 1, p) * np.sin(2 * score) + rng.normal(0, 0.5, p) * score**2
    return mean + np.exp(rng.uniform(0, 0.6, p) * score) * latent, {"covariates": np.exp(score)}


def repeat_measures(latent, rng, effect, then=None):
    """Give subjects of 1 to 12 rows an effect with the rows' graph, or independent offsets."""
    n, p = latent.shape
    subjects = np.repeat(np.arange(n), rng.integers(1, 13, n))[: n * 3 // 4]
    count = subjects[-1] + 1
    effects = latent[-count:] if effect == "graph" else rng.standard_normal((count, p))
    data = latent[: len(subjects)] + effects[subjects]
    return (then(data, rng)[0] if then else data), {"subjects": subjects}


def replicate_rows(latent, rng, noise):
    """Measure each row 1 to 4 times, in shuffled order, and give no identifiers."""
    rows = rng.permutation(np.repeat(latent, rng.integers(1, 5, len(latent)), axis=0))
    return rows + rng.normal(0, noise, rows.shape), {}


def autocorrelate(latent, rng, coefficients, then=None):
    """Filter each column by an autoregression: `coefficients`, or for None its own of order 1."""
    columns = [
        signal.lfilter([1], np.r_[1, -np.array(coefficients or [rng.uniform(0, 0.9)])], column)
        for column in latent.T
    ]
    data = np.transpose(columns / np.std(columns, axis=1, keepdims=True))
    return then(data, rng) if then else (data, {})


def sort_rows(latent, rng):
    return latent[np.argsort(latent[:, 0])], {}


def remove_few_cells(latent, rng):
    return remove_cells(latent, rng, 0.03)


_ROWS = {
    "missing": [
        ("30% at random, band", remove_cells, "band", 200, 80, {"fraction": 0.3}),
        ("10% at random, hubs", remove_cells, "hub", 80, 200, {"fraction": 0.1}),
        ("given other columns", remove_given_others, "random", 400, 60, {}),
        ("the same, strong tree", remove_given_others, "tree", 1000, 40, {}),
        ("the same, log-normal", remove_given_others, "tree", 1000, 40, {"transform": np.exp}),
        ("three panels", remove_panels, "random", 400, 60, {}),
    ],
    "discrete": [
        ("binary", threshold, "random", 500, 60, {}),
        ("binary, band", threshold, "band", 1000, 40, {}),
        ("binary, strong tree", threshold, "tree", 1000, 40, {}),
        ("rare binary, hubs", threshold, "hub", 1000, 60, {"mean": 1.2}),
        ("five-point items, 2% missing", answer_items, "band", 300, 40, {}),
        ("censored, strong tree", censor, "tree", 500, 40, {}),
        ("curved and spreading covariate", add_covariate_effects, "random", 500, 60, {}),
    ],
    "counts": [
        ("counts, hubs", count_molecules, "hub", 500, 80, {}),
        ("low counts", count_molecules, "random", 3000, 40, {"mean": -0.5}),
        ("counts, strong tree", count_molecules, "tree", 1000, 40, {}),
        ("learned exposure", count_molecules, "random", 1000, 60, {"option": None}),
        ("15% dropout", count_molecules, "random", 2000, 40, {"mean": 2, "dropout": 0.15}),
        ("compositions", count_reads, "random", 500, 60, {}),
    ],
    "dependent": [
        ("subjects with the graph", repeat_measures, "random", 300, 60, {"effect": "graph"}),
        ("subjects with offsets", repeat_measures, "random", 300, 60, {"effect": "offset"}),
        (
            "subjects, 3% missing",
            *(repeat_measures, "random", 800, 60, {"effect": "graph", "then": remove_few_cells}),
        ),
        ("undeclared replicates", replicate_rows, "hub", 120, 100, {"noise": 0.3}),
        ("exact copies", replicate_rows, "hub", 120, 30, {"noise": 0}),
        ("AR(2)", autocorrelate, "random", 200, 60, {"coefficients": (1.1, -0.4)}),
        ("AR(1), by column", autocorrelate, "random", 200, 60, {"coefficients": None}),
        (
            "AR(1), 3% missing",
            *(autocorrelate, "random", 400, 60, {"coefficients": (0.6,), "then": remove_few_cells}),
        ),
        (
            "AR(1), binary",
            *(autocorrelate, "random", 2000, 40, {"coefficients": (0.8,), "then": threshold}),
        ),
        ("sorted by a column", sort_rows, "hub", 100, 60, {}),
    ],
    "null": [
        ("missing given other columns", remove_given_others, "empty", 10_000, 20, {}),
        ("rare binary", threshold, "empty", 10_000, 20, {"mean": 2}),
        ("curved and spreading covariate", add_covariate_effects, "empty", 10_000, 20, {}),
        ("log-normalised counts", count_molecules, "empty", 10_000, 20, {"option": "covariates"}),
        ("15% dropout", count_molecules, "empty", 10_000, 20, {"dropout": 0.15}),
        ("compositions", count_reads, "empty", 10_000, 20, {}),
        ("subjects with offsets", repeat_measures, "empty", 13_334, 20, {"effect": "offset"}),
        ("AR(1), by column", autocorrelate, "empty", 10_000, 20, {"coefficients": None}),
    ],
}
STUDIES = {
    name: {
        label: make_scenario(observe, graph, n, p, **options)
        for label, observe, graph, n, p, options in rows
    }
    for name, rows in _ROWS.items()
}
