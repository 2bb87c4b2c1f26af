"""An item network from a simulated questionnaire: five-point and yes/no answers, some skipped."""

import numpy as np
import pandas as pd

import nsbm

rng = np.random.default_rng(0)
respondent_count, item_count = 500, 12
study = nsbm.simulate.gaussian("band", n=respondent_count, p=item_count)

# The graph is that of the attitudes. They depend on age, and each answer is a range of one.
age = rng.uniform(18, 80, respondent_count)
attitudes = study.data + np.outer((age / 30 - 1.6) ** 2, rng.normal(0, 0.5, item_count))
answers = 1.0 + np.digitize(attitudes, [-1.3, -0.5, 0.3, 1.2])
answers[:, ::4] = attitudes[:, ::4] > 0
answers[rng.random(answers.shape) < 0.03] = np.nan
table = pd.DataFrame(answers).add_prefix("item").assign(age=age)

network = nsbm.infer_ggm(table, covariates=["age"])
print(network, *network.diagnostics.notes, sep="\n")
print(network.edges.head().to_string())
print("Against the truth:", nsbm.simulate.score(network.adjacency, study))
