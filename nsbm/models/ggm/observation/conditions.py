"""Completion of several conditions under one model, so that a difference is not imputed."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from beamcore._base.tables import Table
from beamcore._base.tables.covariates import compute_sample_basis
from beamcore._base.tables.standardization import standardize_samples
from nsbm.models.ggm.observation.cells import find_tied_columns, score_observed_values
from nsbm.models.ggm.observation.method import build_latent_table, describe_cells, has_latent_cells
from nsbm.models.ggm.observation.rounds import impute_table
from nsbm.models.ggm.observation.rows import INDEPENDENT_ROWS
from nsbm.models.ggm.parameters import Parameters
from nsbm.models.ggm.preprocessing import arrange_tables


def complete_conditions(tables: Sequence[Table], parameters: Parameters) -> list[Table]:
    """Return `tables` with their latent cells drawn under the hypothesis of one common graph.

    Each condition has its own means, spreads and effects of covariates. The rows of the result are
    exchangeable under that hypothesis, as a permutation test needs. Tables without a latent cell
    are returned as they are.
    """
    samples = [table.samples for table in tables if table.samples is not None]
    if len(samples) < len(tables):
        return list(tables)
    is_transformable = tables[0].transform is not None
    varying = tables[0].varying
    checked = (replace(own, values=own.values[:, varying]) for own in samples)
    if not any(has_latent_cells(own, is_transformable) for own in checked):
        return list(tables)
    tables = arrange_tables(tables, parameters)
    varying = tables[0].varying
    parts = [own.values[:, varying] for own in samples]
    if tables[0].transform == "normal_scores":
        is_untied = ~np.any([find_tied_columns(part) for part in parts], axis=0)
        for part in parts:
            untied = part[:, is_untied]
            part[:, is_untied] = np.where(np.isnan(untied), np.nan, score_observed_values(untied))
    design = linalg.block_diag(
        *(np.c_[np.ones(len(own.values)), compute_sample_basis(own)] for own in samples)
    )
    basis = linalg.orth(design - design.mean(axis=0), 1e-9)
    exposures = [own.exposure for own in samples if own.exposure is not None]
    stacked = replace(
        samples[0],
        values=np.vstack(parts),
        exposure=np.concatenate(exposures) if exposures else None,
    )
    latent = build_latent_table(stacked, basis, tables[0].transform, is_transformable)
    template = replace(tables[0], n_samples=len(basis), df=sum(table.df for table in tables))
    drawn = impute_table(latent, template, INDEPENDENT_ROWS, None, parameters).draw.values
    completed = []
    starts = np.cumsum([len(part) for part in parts])[:-1]
    for table, own, part, rows in zip(tables, samples, parts, np.split(drawn, starts), strict=True):
        values = np.zeros(own.values.shape)
        values[:, varying] = rows
        complete = replace(own, values=values, family="gaussian", exposure=None)
        result = standardize_samples(complete, table.transform, 1).to_table(varying)
        completed.append(replace(result, observation=describe_cells(part, latent)))
    return completed
