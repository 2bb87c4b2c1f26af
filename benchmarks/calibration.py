"""The calibration of ℓ-values: by bin, their mean against the fraction of pairs that are null."""

import numpy as np
from markdown_table import print_header, print_row

from beamcore._base import pairs


class Calibration:
    """The sufficient statistics of the pairs in each bin of ℓ-values."""

    def __init__(self, bin_edges):
        self.bin_edges = bin_edges
        self.pair_counts = np.zeros(len(bin_edges) - 1)
        self.lvalue_sums = np.zeros(len(bin_edges) - 1)
        self.null_counts = np.zeros(len(bin_edges) - 1)

    @property
    def mean_lvalues(self):
        return self.lvalue_sums / self.pair_counts

    @property
    def null_fractions(self):
        return self.null_counts / self.pair_counts

    def add_network(self, network, truth):
        """Add the pairs of `network`, whose true sparse adjacency matrix is `truth`."""
        lvalues = network.scores.lvalues
        is_null = pairs.condense_matrix(truth.toarray()) == 0
        self.pair_counts += np.histogram(lvalues, self.bin_edges)[0]
        self.lvalue_sums += np.histogram(lvalues, self.bin_edges, weights=lvalues.astype(float))[0]
        self.null_counts += np.histogram(lvalues[is_null], self.bin_edges)[0]


def print_calibration(mean_lvalues, null_fractions):
    """Print a table with one column for each bin."""
    print_header("Mean ℓ-value", *(f"{lvalue:.3f}" for lvalue in mean_lvalues))
    print_row("Fraction that is null", *(f"{fraction:.3f}" for fraction in null_fractions))
