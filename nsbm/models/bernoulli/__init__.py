"""The stochastic block model of an observed graph."""
