"""Plots of results. Each takes `ax=None`, returns the axes, and needs matplotlib."""

from nsbm.plots.blocks import connectivity, statistics
from nsbm.plots.conjugate import divergence, marginal_likelihood
from nsbm.plots.evidence import discoveries, mixture
from nsbm.plots.graph import network
from nsbm.plots.model_selection import icl
from nsbm.plots.placement import layout

__all__ = [
    "connectivity",
    "discoveries",
    "divergence",
    "icl",
    "layout",
    "marginal_likelihood",
    "mixture",
    "network",
    "statistics",
]
