"""The prior of a partition."""

import itertools

import numpy as np
import pytest
from scipy import stats

from nsbm.models.partition_prior import (
    compute_log_prior,
    compute_merge_terms,
    compute_removal_term,
    compute_singleton_term,
)

SIZES = np.array([7, 4, 2, 1])


@pytest.mark.parametrize("concentration", [1.0, 0.3])
def test_log_prior_is_dirichlet_multinomial(concentration):
    node_count = SIZES.sum()
    log_size_probability = stats.dirichlet_multinomial.logpmf(
        SIZES, np.full(4, concentration), node_count
    )
    log_labelling_count = stats.multinomial.logpmf(SIZES, node_count, np.full(4, 0.25))
    log_labelling_count += node_count * np.log(4)
    assert compute_log_prior(SIZES, concentration) == pytest.approx(
        log_size_probability - log_labelling_count
    )


def test_merge_terms_are_differences_of_the_log_prior():
    terms = compute_merge_terms(SIZES)
    for a, b in itertools.combinations(range(len(SIZES)), 2):
        merged = np.r_[np.delete(SIZES, [a, b]), SIZES[a] + SIZES[b]]
        assert terms[a, b] == pytest.approx(compute_log_prior(merged) - compute_log_prior(SIZES))


def test_singleton_term_negates_the_removal_term():
    assert compute_singleton_term(14, 4) == pytest.approx(-compute_removal_term(14.0, 4))
