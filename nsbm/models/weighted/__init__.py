"""The stochastic block model of an observed graph that is weighted, bipartite or both."""
