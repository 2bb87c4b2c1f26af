"""Sources of statistics: from data to one z-score for each pair of nodes."""

from nsbm.inputs.matrices import ALTERNATIVES, KINDS, as_statistics
from nsbm.inputs.statistics import EdgeStatistics
from nsbm.sources.cross import cross_correlations
from nsbm.sources.groups import group_differences
from nsbm.sources.named import SOURCES, compute

__all__ = [
    "ALTERNATIVES",
    "KINDS",
    "SOURCES",
    "EdgeStatistics",
    "as_statistics",
    "compute",
    "cross_correlations",
    "group_differences",
]
