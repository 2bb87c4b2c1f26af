"""Tails against closed forms, numerical integrals and scipy."""

import numpy as np
import pytest
from scipy import integrate, special, stats

from beamcore import tails


def integrate_log_tail(log_density, start):
    """Integrate from `start` relative to the density there, which avoids underflow."""
    scale = 1e-6 * start / (log_density(start) - log_density(start * (1 + 1e-6)))
    area, _ = integrate.quad(
        lambda x: np.exp(log_density(start + scale * x) - log_density(start)), 0, np.inf
    )
    return log_density(start) + np.log(area * scale)


@pytest.mark.parametrize("df", [1, 3, 20, 98, 5000, 1e6])
def test_correlation_z_matches_student(df):
    r = np.r_[np.linspace(-0.999, 0.999, 2001), np.linspace(-30, 30, 201) / np.sqrt(df + 1000)]
    t = r * np.sqrt(df / (1 - r * r))
    tail = stats.t.sf(np.abs(t), df)
    expected = np.sign(r) * stats.norm.isf(tail)
    is_representable = tail > 1e-300
    for z in tails.correlation_z(r, df), tails.correlation_z(r, np.full(len(r), df)):
        np.testing.assert_allclose(
            z[is_representable], expected[is_representable], rtol=1e-9, atol=1e-12
        )
        assert np.isfinite(z).all() and (np.diff(z[:2001]) > 0).all()
    np.testing.assert_allclose(tails.t_z(t, df), z, rtol=1e-9)


@pytest.mark.parametrize(("t", "df"), [(40, 1e6), (80, 2000), (1e4, 98), (1e12, 30)])
def test_far_tails_of_student(t, df):
    log_p = special.log_ndtr(-tails.t_z(t, df))
    assert log_p == pytest.approx(integrate_log_tail(stats.t(df).logpdf, t), rel=1e-8)


def test_extreme_t_does_not_overflow():
    cauchy = -np.log(np.pi) - np.log(1e300)
    assert special.log_ndtr(tails.t_z(-1e300, 1)) == pytest.approx(cauchy)


@pytest.mark.parametrize(("x", "df"), [(30, 4), (2000, 1), (1e5, 7), (9000, 3000)])
def test_far_tails_of_chi_square(x, df):
    expected = integrate_log_tail(stats.chi2(df).logpdf, x)
    assert tails.chi2_log_tail(x, df) == pytest.approx(expected, rel=1e-8)


@pytest.mark.filterwarnings("error")
def test_boundary_values():
    boundaries = [-np.inf, 0, np.inf, np.nan]
    np.testing.assert_array_equal(tails.correlation_z([-1, 0, 1, np.nan], 10), boundaries)
    np.testing.assert_array_equal(tails.t_z(boundaries, 10), boundaries)
    np.testing.assert_array_equal(tails.chi2_log_tail(boundaries[1:], 3), [0, -np.inf, np.nan])


def test_critical_correlation_inverts_the_tail():
    levels = np.array([0.9, 0.05, 1e-12])
    z = tails.correlation_z(tails.critical_correlation(levels, 17), 17)
    np.testing.assert_allclose(tails.two_sided_pvalue(z), levels, rtol=1e-7)
