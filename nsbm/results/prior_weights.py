"""The report of how much each source of prior knowledge counted."""

import numpy as np
import pandas as pd

from nsbm.inputs.priors import PairCovariates


def tabulate_prior_weights(covariates: PairCovariates, coefficients: np.ndarray) -> pd.DataFrame:
    """Return `Network.prior_weights` from posterior draws of the `coefficients`, one in a row."""
    weights = coefficients @ covariates.contrasts.T
    names, listed_counts, unmatched_counts, uncovered_counts = zip(
        *covariates.summaries, strict=True
    )
    columns = {
        "weight": weights.mean(axis=0),
        "standard_error": weights.std(axis=0, ddof=1),
        "listed_pairs": listed_counts,
        "unmatched_names": unmatched_counts,
        "uncovered_nodes": uncovered_counts,
    }
    return pd.DataFrame(columns, index=pd.Index(names, name="prior"))


def describe_prior_weights(table: pd.DataFrame) -> tuple[str, ...]:
    """Return a note for each row of `table`, a result of `tabulate_prior_weights`."""
    return tuple(
        f"The prior {name!r} lists {row['listed_pairs']:,} pairs, and has the weight "
        f"{row['weight']:.1f} ± {row['standard_error']:.1f} on the log odds of an edge. "
        f"Names that match no node: {row['unmatched_names']:,}; nodes that it does not name: "
        f"{row['uncovered_nodes']:,}."
        for name, row in zip(table.index, table.to_dict("records"), strict=True)
    )
