"""A gene network from simulated single cells: sparse counts, unequal depths and batches."""

import numpy as np
import pandas as pd
from scipy import sparse

import nsbm

rng = np.random.default_rng(0)
cell_count, gene_count = 600, 20
study = nsbm.simulate.gaussian("hub", n=cell_count, p=gene_count)

# The graph is that of the log expression. The counts add depth, a batch effect and Poisson noise.
batch = rng.integers(3, size=cell_count)
depth = rng.lognormal(8, 0.5, cell_count)
log_rates = 0.7 * study.data + rng.normal(-7, 0.5, (3, gene_count))[batch]
counts = sparse.csr_array(rng.poisson(depth[:, None] * np.exp(log_rates)))

network = nsbm.infer_ggm(
    counts, family="poisson", exposure=depth, covariates=pd.DataFrame({"batch": batch.astype(str)})
)
print(network, *network.diagnostics.notes, sep="\n")
print("Against the truth:", nsbm.simulate.score(network, study))
