"""The prior of a sparse graph with many small blocks, drawn given each pair's Bayes factor.

An edge has two possible causes: a link between its endpoints' blocks, or a degree-corrected
background. Every draw sums over the edges, so a node can join a block on weak evidence. Only the
active pairs are listed; all the others share one Bayes factor, their mean.
"""
