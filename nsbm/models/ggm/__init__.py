"""The default method on tables: a block model of the graph of a Gaussian graphical model."""
