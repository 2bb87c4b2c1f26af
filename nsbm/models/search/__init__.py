"""The greedy search on ICL_ex, for any block model."""
