"""Validation of matrices, graphs and subjects."""
